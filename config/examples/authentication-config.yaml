# For --authentication-config.
apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt:
  - issuer:
      url: https://login.example.com
      audiences: [warren, kubectl]
      audienceMatchPolicy: MatchAny
    claimValidationRules:
      - claim: hd
        requiredValue: example.com
      - expression: claims.?email_verified.orValue(false) == true
        message: the address must be verified
    claimMappings:
      username:
        expression: claims.email
      groups:
        expression: claims.roles.split(',')
      uid:
        claim: sub
      extra:
        - key: example.com/tenant
          valueExpression: claims.?tenant.orValue('')
    userValidationRules:
      - expression: "!user.username.startsWith('system:')"
        message: system names are not for users
      - expression: user.groups.all(group, !group.startsWith('system:'))
        message: system groups are not for users
