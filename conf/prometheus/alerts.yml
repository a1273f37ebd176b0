# Example alerts. Name this file under rule_files in prometheus.yml, and call the job that scrapes /metrics "sluice".
groups:
  - name: sluice
    rules:
      - alert: SluiceDoesNotAnswer
        expr: max(up{job="sluice"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: No controller answers.}
      - alert: SluiceHasNoStandby
        expr: min by (host) (sluice_controller_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.host }} could not take over."}
      - alert: SluiceNodesOutOfService
        expr: sum(sluice_nodes{state=~"down|drained"}) / sum(sluice_nodes) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the nodes are down or drained."}
      - alert: SluiceGpusUnavailable
        expr: sluice_gpus{state="unavailable"} > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} GPUs of type {{ $labels.type }} are on nodes that are out of service."}
      - alert: SluiceStartsNothing
        expr: >
          sum(sluice_jobs{state="waiting"}) > 0 and sum(increase(sluice_jobs_started_total[30m])) == 0
          and sum(sluice_cpus{state="free"}) / sum(sluice_cpus) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Jobs wait although half the CPUs are free. Ask `sluice why` about one."}
      - alert: SluiceCommitsAreSlow
        expr: histogram_quantile(0.99, rate(sluice_commit_seconds_bucket[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The controller's disk or etcd is slow, and every command waits for it."}
      - alert: SluiceSchedulerIsSlow
        expr: histogram_quantile(0.99, rate(sluice_scheduler_pass_seconds_bucket[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The scheduler holds up commands for over a second at a time.}
