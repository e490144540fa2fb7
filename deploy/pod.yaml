# aicpu-engine as a native sidecar (Kubernetes 1.29 or later). See docs/deployment.md.
apiVersion: v1
kind: Pod
metadata:
  name: compiler
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false  # a Service named aicpu-engine would add AICPU_ENGINE_* variables
  terminationGracePeriodSeconds: 60  # the compiler stops first, then the sidecar drains for up to 30 s
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: aicpu-engine
      image: aicpu-engine:0.2.0
      restartPolicy: Always  # this makes it a sidecar
      args: [serve]
      env:
        - {name: AICPU_ENGINE_HOST, value: 127.0.0.1}
        - {name: AICPU_ENGINE_PORT, value: "8000"}
        - {name: AICPU_ENGINE_WORKERS, value: "2"}
        - {name: AICPU_ENGINE_MAX_JOBS, value: "1"}
        - {name: AICPU_ENGINE_SHUTDOWN_TIMEOUT, value: "30"}
        - {name: AICPU_ENGINE_LOG_FORMAT, value: json}
      # The kubelet sends httpGet to the pod's IP, where nothing listens. An exec probe runs inside and sees loopback.
      startupProbe:
        exec: &healthz
          command:
            - python
            - -ISc
            - |
              import http.client, os, sys
              service = http.client.HTTPConnection("127.0.0.1", int(os.environ["AICPU_ENGINE_PORT"]), timeout=8)
              service.request("GET", "/healthz")
              sys.exit(service.getresponse().status != 200)
        periodSeconds: 1
        timeoutSeconds: 10
        failureThreshold: 60
      readinessProbe:
        exec: *healthz
        periodSeconds: 10
        timeoutSeconds: 10
        failureThreshold: 3
      livenessProbe:
        exec: *healthz
        periodSeconds: 20
        timeoutSeconds: 10
        failureThreshold: 4
      resources:
        requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 4Gi}
        limits: {cpu: "2", memory: 4Gi}
      securityContext: &restricted
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}  # bodies and answers over 1 MiB, and the workers' metrics
  containers:
    # A placeholder that sizes one op and exits. Put your compiler here.
    - name: compiler
      image: aicpu-engine:0.2.0
      env:
        - {name: SIZER_URL, value: "http://127.0.0.1:8000"}
      command:
        - python
        - -c
        - |
          import os, urllib.request
          op = b'{"type": "Add", "outputs": [{"dtype": "float32", "shape": [2, 3]}]}'
          direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
          print(direct.open(os.environ["SIZER_URL"] + "/v1/size", op, 30).read().decode())
      resources:
        requests: {cpu: 100m, memory: 64Mi}
        limits: {cpu: 500m, memory: 128Mi}
      securityContext: *restricted
  volumes:
    - name: tmp
      emptyDir: {sizeLimit: 20Gi}  # on disk; each worker takes up to 8 GiB of uploads
