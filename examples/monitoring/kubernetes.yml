# A monitor in a pod of its own, on the volume to which the service appends its logs.
#
# It is no sidecar, since a pod is out of use while any of its containers keeps failing: a monitor
# with a wrong flag or a full disk would take the service down. And one monitor must see each
# prediction and its label, however many replicas the service has.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fraud-monitor
spec:
  serviceName: fraud-monitor
  replicas: 1
  selector:
    matchLabels: { app: fraud-monitor }
  template:
    metadata:
      labels: { app: fraud-monitor }
    spec:
      containers:
        - name: streamprc
          image: streamprc # yours; Python with streamprc[cli]
          command: [streamprc, watch, /logs/worker-*.jsonl]
          args:
            - --labels=/logs/chargebacks.jsonl
            - --id=id
            - --time=t
            - --label-time=t
            - --wait=30d
            - --default=ok
            - --pos-label=fraud
            - --score=score
            - --threshold=0.5
            - --by=version
            - --window=7d
            - --floor=recall=0.8
            - --state=/state/fraud.state
            - --port=9464
            # Prometheus must reach the pod. There is no login, so limit who else can.
            - --host=$(POD_IP)
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - name: STREAMPRC_WEBHOOK
              valueFrom: { secretKeyRef: { name: fraud-monitor, key: webhook, optional: true } }
          ports:
            - { name: scores, containerPort: 9464 }
          # A restart mends nothing that /healthz tells of, so only the port is probed.
          livenessProbe:
            tcpSocket: { port: scores }
            initialDelaySeconds: 60
          resources:
            requests: { cpu: 100m, memory: 300Mi }
          volumeMounts:
            - { name: logs, mountPath: /logs, readOnly: true }
            - { name: state, mountPath: /state }
      volumes:
        - name: logs
          persistentVolumeClaim: { claimName: fraud-logs, readOnly: true } # the service's; ReadWriteMany
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
