# A copy in four shards. Apply the Jobs one at a time, as docs/scale-out.md shows.
# The Secret `dbcopy` holds DBCOPY_SRC and DBCOPY_DST, and the image is any that has dbcopy on its PATH.
apiVersion: batch/v1
kind: Job
metadata:
  name: dbcopy-plan
  labels: {stage: plan}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: dbcopy
          image: dbcopy:0.1.0
          command: [dbcopy, plan, --table, orders, --shards, "4"]
          envFrom: [secretRef: {name: dbcopy}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: dbcopy-shards
  labels: {stage: shards}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 6
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: dbcopy
          image: dbcopy:0.1.0
          command: [dbcopy, --table, orders, --shard, $(SHARD)/4]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom: [secretRef: {name: dbcopy}]
          resources:
            requests: {cpu: "1", memory: 256Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: dbcopy-finish
  labels: {stage: finish}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: dbcopy
          image: dbcopy:0.1.0
          command: [dbcopy, finish, --table, orders, --shards, "4", --verify]
          envFrom: [secretRef: {name: dbcopy}]
