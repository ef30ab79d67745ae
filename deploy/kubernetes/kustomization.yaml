# docs/deployment.md says which secret to create first. Then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kgserve
resources:
  - redis.yaml
  - gateway.yaml
  - worker.yaml
  # Needs KEDA. Without it, leave this out and set the workers' replicas by hand.
  - autoscaling.yaml
images:
  - name: kgserve
    newName: registry.example.com/kgserve
    newTag: 0.1.0
configMapGenerator:
  - name: kgserve
    literals:
      - KGSERVE_DATA=s3://my-bucket/kgserve
      - AWS_REGION=us-east-1
