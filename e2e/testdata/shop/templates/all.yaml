{{- if .Values.complain }}{{ fail (printf "the password %s is too weak" .Values.password) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: {{ quote .Values.colour }}, version: {{ quote .Chart.Version }}}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ quote .Values.password }}}
{{- if eq .Chart.Version "1.0.0" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: only-in-1}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: none.test/migrate}]}}}
