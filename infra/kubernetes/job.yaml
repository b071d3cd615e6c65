# One run of a study on the cluster of cluster.yaml, with no client. Afterwards: `chordae job fetch`.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: chordae-run
spec:
  clusterSelector:
    ray.io/cluster: chordae
  submissionMode: HTTPMode
  # The head's shell fills these in from settings.yaml. A source on S3 also needs --source.
  entrypoint: exec chordae job run "$STUDY" --repository "$WORKSPACE_REPOSITORY" --revision main
  runtimeEnvYAML: |
    env_vars:
      RAY_JOB_STOP_SIGNAL: SIGINT
      RAY_JOB_STOP_WAIT_TIME_S: "120"
