# No secrets. `chordae` and `chordae-token` hold those, and are made by hand: see docs/guides/deploy-a-cluster.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: chordae
data:
  CHORDAE_DEVICE: auto  # or cpu, or cuda
  CHORDAE_STORAGE: s3://chordae/shared
  CHORDAE_CACHE_GB: "350"
  CHORDAE_AUTOSCALE: 8 x CPU=8,GPU=1,GB=48  # the workers of cluster.yaml, at their most
  MLFLOW_TRACKING_URI: http://mlflow:5000
  AWS_DEFAULT_REGION: us-east-1
  # AWS_ENDPOINT_URL: https://s3.example.org
  STUDY: echo-hmil
  WORKSPACE_REPOSITORY: https://git.example.org/echo-study.git
  # Git takes its password from the secret, so that no URL holds it.
  GIT_CONFIG_COUNT: "1"
  GIT_CONFIG_KEY_0: credential.helper
  GIT_CONFIG_VALUE_0: '!answer() { echo username=chordae; echo "password=$GIT_TOKEN"; }; answer'
