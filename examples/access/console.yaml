# The console behind oauth2-proxy, in rekindle-system. The API server must accept your provider's ID tokens, and the
# Secret must have OAUTH2_PROXY_CLIENT_SECRET and OAUTH2_PROXY_COOKIE_SECRET.
apiVersion: apps/v1
kind: Deployment
metadata: {name: console-login}
spec:
  selector: {matchLabels: {app: console-login}}
  template:
    metadata: {labels: {app: console-login}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: proxy
          image: quay.io/oauth2-proxy/oauth2-proxy:v7.15.1
          args:
            - --http-address=:4180
            - --provider=oidc
            - --oidc-issuer-url=https://login.example.com
            - --client-id=kubernetes
            - --redirect-url=https://spark-console.example.com/oauth2/callback
            - --email-domain=*
            - --cookie-refresh=4m
            - --upstream=https://rekindle-console.rekindle-system.svc
            - --pass-authorization-header
            - --pass-basic-auth=false
            - --api-route=^/api/
            # The browser sends no cookie from there. Its path has a ticket of its own.
            - --skip-auth-route=^/spark-ui/
          envFrom: [{secretRef: {name: console-login}}]
          # Trusted beside the system's own.
          env: [{name: SSL_CERT_DIR, value: /rekindle}]
          volumeMounts: [{name: ca, mountPath: /rekindle}]
      volumes:
        - {name: ca, configMap: {name: rekindle-gateway, items: [{key: ca.crt, path: ca.crt}]}}
---
apiVersion: v1
kind: Service
metadata: {name: console-login}
spec:
  selector: {app: console-login}
  ports: [{name: http, port: 4180}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: console}
spec:
  tls: [{hosts: [spark-console.example.com], secretName: console-tls}]
  rules:
    - host: spark-console.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: console-login, port: {name: http}}}}
