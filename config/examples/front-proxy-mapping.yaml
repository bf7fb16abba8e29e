# For `warren front-proxy --mapping-file`.
- path: /clusters/
  backend_server_ca: /etc/warren/ca.crt
  proxy_client_cert: /etc/warren/front-proxy.crt
  proxy_client_key: /etc/warren/front-proxy.key
- path: /services/reports/clusters/{cluster}/
  backend: https://reports.example.com
  backend_server_ca: /etc/warren/ca.crt
  proxy_client_cert: /etc/warren/front-proxy.crt
  proxy_client_key: /etc/warren/front-proxy.key
