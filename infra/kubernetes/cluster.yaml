# A head, and up to eight GPU workers that exist only while a job needs them. KubeRay 1.6 or later.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: chordae
spec:
  rayVersion: 2.61.0
  authOptions:
    mode: token
    secretName: chordae-token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300  # longer than the pause between two stages
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0"  # it runs the job's driver
    template:
      spec:
        restartPolicy: Never
        securityContext: &unprivileged {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
        containers:
          - name: head
            image: &image registry.example.org/chordae:0.2.0
            imagePullPolicy: Always
            envFrom: &settings
              - configMapRef: {name: chordae}
              - secretRef: {name: chordae}
            resources:
              requests: {cpu: "8", memory: 32Gi}
              limits: {cpu: "8", memory: 32Gi}
            volumeMounts: &cache
              - {name: cache, mountPath: /cache}
        volumes:
          - name: cache
            persistentVolumeClaim: {claimName: chordae-head}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8  # also in CHORDAE_AUTOSCALE
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never
          securityContext: *unprivileged
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: worker
              image: *image
              imagePullPolicy: Always
              envFrom: *settings
              resources:
                requests: {cpu: "8", memory: 48Gi, nvidia.com/gpu: "1", ephemeral-storage: 400Gi}
                limits: {cpu: "8", memory: 48Gi, nvidia.com/gpu: "1"}
              volumeMounts: *cache
          volumes:
            - name: cache
              emptyDir: {sizeLimit: 400Gi}
---
# The head's copy of the recordings, which spares each job their download.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: chordae-head
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Ti}
