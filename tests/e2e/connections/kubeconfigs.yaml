# A case is one part of each group. Each part is tried with the first of the other groups, and then in seeded mixtures.
# `works: false` marks a part with which no request arrives. Go counts 0.0.0.0 as another host, and dials loopback.
parts:
  route:
    - cluster: {server: "https://127.0.0.1:$port"}
    - cluster: {server: "https://127.0.0.1:$port/clusters/root/", disable-compression: false, unknown: 1}
    - cluster: {server: "https://127.0.0.1:$port", tls-server-name: server.test}
    - {cluster: {server: "https://127.0.0.1:$port", tls-server-name: other.test}, works: false}
    - cluster: {server: "https://127.0.0.1:$port", proxy-url: "http://$proxy"}
    - cluster: {server: "https://server.test:$port", proxy-url: "http://ann:p%40ss@$proxy"}
    - cluster: {server: "https://server.test:$port", proxy-url: "https://ann@$tlsproxy"}
    - cluster: {server: "https://127.0.0.1:$port", proxy-url: "socks5://$proxy"}
    - cluster: {server: "https://server.test:$port", proxy-url: "socks5://ann:p%40ss@$proxy"}
    - {cluster: {server: "https://other.test:$port", proxy-url: "http://$proxy"}, works: false}
    - {cluster: {server: "https://127.0.0.1:$port", proxy-url: "ftp://$proxy"}, works: false}
    - {cluster: {server: "https://0.0.0.0:$port", proxy-url: "socks5://$proxy"}, env: {HTTPS_PROXY: $proxy, NO_PROXY: "*"}}
    - {cluster: {server: "https://127.0.0.1:$port"}, env: {HTTPS_PROXY: "http://$proxy"}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTPS_PROXY: "http://$proxy"}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTPS_PROXY: "", https_proxy: "ann:pass@$proxy"}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTPS_PROXY: "socks5h://$proxy", NO_PROXY: "0.0.0.0:1,.test"}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTPS_PROXY: $proxy, NO_PROXY: "a.test, 0.0.0.0:$port"}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTPS_PROXY: $proxy, no_proxy: 0.0.0.0/8}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTPS_PROXY: $proxy, NO_PROXY: "*"}}
    - {cluster: {server: "https://0.0.0.0:$port"}, env: {HTTP_PROXY: $proxy, ALL_PROXY: $proxy}}
  trust:
    - cluster: {certificate-authority: ca.crt}
    - cluster: {certificate-authority: $path(bundle.crt), certificate-authority-data: ""}
    - cluster: {certificate-authority-data: $data(ca.crt), certificate-authority: "", insecure-skip-tls-verify: false}
    - cluster: {certificate-authority-data: $lines(ca.crt)}
    - cluster: {certificate-authority-data: $crlf(bundle.crt)}
    - cluster: {certificate-authority: server.crt}
    - cluster: {insecure-skip-tls-verify: true}
    - {cluster: {}, works: false}
    - {cluster: {certificate-authority: stranger.crt}, works: false}
    - {cluster: {certificate-authority: missing.crt}, works: false}
    - {cluster: {certificate-authority: bare.token}, works: false}
    - {cluster: {certificate-authority-data: $spaces(ca.crt)}, works: false}
    - {cluster: {certificate-authority: ca.crt, certificate-authority-data: $data(ca.crt)}, works: false}
    - {cluster: {certificate-authority: ca.crt, insecure-skip-tls-verify: true}, works: false}
  login:
    - user: {token: inline}
    - user: {tokenFile: bare.token}
    - user: {tokenFile: newline.token, token: ""}
    - user: {tokenFile: $path(spaced.token)}
    - user: {tokenFile: newline.token, token: stale}
    - user: {tokenFile: missing.token, token: inline}
    - user: {tokenFile: blank.token, token: inline}
    - user: {username: ann, password: "pä:ss"}
    - user: {client-certificate: ann.crt, client-key: ann.key}
    - user: {client-certificate: both.pem, client-key: both.pem, token: inline}
    - user: {client-certificate: old.crt, client-key-data: $lines(old.key)}
    - user: {client-certificate-data: $lines(old.crt), client-key-data: $data(old.key)}
    - user: {client-key: ann.key, token: inline}
    - user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin.sh, args: [v1beta1]}}
    - user:
        exec:
          apiVersion: client.authentication.k8s.io/v1
          command: $path(plugin.sh)
          args: [v1]
          env: [{name: WORD, value: given}]
          interactiveMode: IfAvailable
          provideClusterInfo: true
      cluster: {extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]}
    - user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin.sh, args: [certificate], interactiveMode: Never}}
    - user: {token: inline, exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin.sh, args: [fail]}}
    # The token says only that it expires in 2286.
    - user: {auth-provider: {name: oidc, config: {idp-issuer-url: "https://127.0.0.1:$port", client-id: a, id-token: e30.eyJleHAiOjk5OTk5OTk5OTl9.x}}}
    - {user: {tokenFile: missing.token}, works: false}
    - {user: {tokenFile: blank.token}, works: false}
    - {user: {token: "two\nlines"}, works: false}
    - {user: {token: 17}, works: false}
    - {user: {token: inline}, twice: true, works: false}
    - {user: {token: inline, username: ann, password: pass}, works: false}
    - {user: {client-certificate: ann.crt}, works: false}
    - {user: {client-certificate: old.crt, client-key: ann.key}, works: false}
    - {user: {client-certificate: ann.crt, client-certificate-data: $data(ann.crt), client-key: ann.key}, works: false}
    - {user: {auth-provider: {name: gcp}}, works: false}
    - {user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin.sh, args: [fail]}}, works: false}
    - {user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin.sh, args: [v1]}}, works: false}
    - {user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin.sh, args: [v1]}}, works: false}
    - user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin.sh, args: [v1], interactiveMode: Always}}
      works: false
  who:
    - {}
    - user: {as: bob}
    - user: {as: bob, as-uid: "7", as-groups: [dev, "é"], as-user-extra: {example.com/a b: [x, "y"]}}
    - {user: {as-groups: [dev]}, works: false}

# These are whole cases.
others:
  - {cluster: {server: "http://127.0.0.1:$plain"}, user: {token: never-sent, as: bob}}
  - {cluster: {server: "127.0.0.1:$plain"}, user: {}}
  - {cluster: {server: "http://0.0.0.0:$plain"}, user: {}, env: {HTTP_PROXY: "ann:pass@$proxy"}}
  - {cluster: {server: "http://server.test:$plain", proxy-url: "socks5://$proxy"}, user: {}}
  - cluster: {server: "https://127.0.0.1:$port", certificate-authority: ca.crt}
    user: {tokenFile: marked.token}
    differs: kubeconfigs
  - {cluster: {server: "https://127.0.0.1:$port", certificate-authority: ca.crt}, user: {}, works: false, differs: kubeconfigs}
