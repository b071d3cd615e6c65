# Every Sunday night: submit `chordae retrain` for the repository's newest commit.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: chordae-retrain
spec:
  schedule: 0 2 * * 0
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 86400
  jobTemplate:
    spec:
      backoffLimit: 3  # each attempt resumes the last
      podFailurePolicy:
        rules:
          - action: FailJob  # bad data or parameters, which another attempt would not mend
            onExitCodes: {operator: In, values: [2]}
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: submit
              image: registry.example.org/chordae:0.2.0
              imagePullPolicy: Always
              command: [bash, -c]
              args:
                - |
                  git clone --quiet --depth=1 "$WORKSPACE_REPOSITORY" workspace && cd workspace || exit 1
                  # A source on S3 also needs --source.
                  chordae submit "$STUDY" --retrain --no-fetch
                  status=$?
                  # 3, 4 and 5 are the gate's decisions. 75 is a job that still runs, as after an eviction.
                  case $status in 3 | 4 | 5 | 75) exit 0 ;; *) exit $status ;; esac
              envFrom:
                - configMapRef: {name: chordae}
                - secretRef: {name: chordae}
              env:
                - {name: RAY_API_SERVER_ADDRESS, value: "http://chordae-head-svc:8265"}
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: chordae-token, key: auth_token}
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {memory: 2Gi}
