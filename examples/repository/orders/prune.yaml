apiVersion: batch/v1
kind: CronJob
metadata:
  name: prune
spec:
  schedule: 0 3 * * *
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: prune
              image: registry.example.com/orders:1.9
