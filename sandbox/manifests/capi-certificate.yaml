apiVersion: v1
kind: Secret
metadata: {name: "${PREFIX}-webhook-service-cert", namespace: "${PREFIX}-system"}
type: kubernetes.io/tls
data: {tls.crt: "${CERT}", ca.crt: "${CA}", tls.key: "${KEY}"}
