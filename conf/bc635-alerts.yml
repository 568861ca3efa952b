# Prometheus rules for bc635d. They expect the scrape job to be named bc635, and scrapes at least once a minute.
# The thresholds are starting points: set those for latency from your own deadline. Simulated sources raise no alert
# about latency or time, and stay out of the recorded figures.
groups:
  - name: bc635-figures
    rules:
      - record: instance_stage:bc635_latency_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (job, instance, measurement, stage, le) (rate(bc635_latency_seconds_bucket{simulated="false"}[5m])))
      - record: stage:bc635_latency_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (stage, le) (rate(bc635_latency_seconds_bucket{simulated="false"}[5m])))

  - name: bc635-latency
    rules:
      - alert: Bc635LatencyHigh
        expr: instance_stage:bc635_latency_seconds:p99_5m > 0.0005
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The p99 at stage {{ $labels.stage }} is above 500 us. See bc635ctl histogram --last 5m.
      - alert: Bc635Stall
        expr: bc635_latency_recent_max_seconds{simulated="false"} > 0.01
        labels: {severity: warning}
        annotations:
          summary: An alarm on CPU {{ $labels.cpu }} was over 10 ms late. See bc635ctl spikes.
      - alert: Bc635AlarmsMissed
        expr: sum by (job, instance, measurement, reason) (increase(bc635_missed_alarms_total{simulated="false",stage!~"irq|thread"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Alarms were missed, for the reason '{{ $labels.reason }}'.

  - name: bc635-incidents
    rules:
      - alert: Bc635Incident
        expr: bc635_incident_open{simulated="false"} == 1 or increase(bc635_incidents_total{simulated="false"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: There is an incident of the kind '{{ $labels.kind }}'. See bc635ctl history --from -1h.
      - alert: Bc635Crashed
        expr: bc635_incidents_total{kind="crash"} > 0 and on (job, instance) bc635_uptime_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: bc635d has started after a crash. See bc635ctl history --from -1h.

  - name: bc635-daemon
    rules:
      - alert: Bc635Down
        expr: up{job="bc635"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: bc635d does not answer. See systemctl status bc635d.
      - alert: Bc635Restarting
        expr: resets(bc635_uptime_seconds[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: bc635d has restarted three times in an hour. See journalctl -u bc635d.
      - alert: Bc635NotMeasuring
        expr: |
          bc635_measuring == 0
          or sum by (job, instance, measurement) (rate(bc635_samples_total[5m])) == 0
          and on (job, instance, measurement) bc635_period_seconds <= 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No alarms are being served. See bc635ctl status.
      - alert: Bc635ConditionDenied
        expr: bc635_condition_denied == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The samplers were denied {{ $labels.condition }}. bc635ctl status says how to grant it.
      - alert: Bc635CheckpointFailing
        expr: bc635_checkpoint_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The live result cannot be written, so a restart would lose it. See bc635ctl status.

  - name: bc635-time
    rules:
      - alert: Bc635CardUnlocked
        expr: bc635_card_locked{simulated="false"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The card is not locked to its reference. See bc635ctl card info.
      - alert: Bc635ClockErrorHigh
        expr: bc635_clock_error_seconds{clock="card", simulated="false"} > 0.0001
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The error bound of card time is above 100 us. See bc635ctl time.

  - name: bc635-capture
    rules:
      - alert: Bc635CaptureStopped
        expr: bc635_capture_running == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Capture {{ $labels.capture }} is writing no packets. bc635ctl status says why.
      - alert: Bc635PacketsDropped
        expr: increase(bc635_capture_dropped_packets_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.reason }} dropped packets of capture {{ $labels.capture }}.
