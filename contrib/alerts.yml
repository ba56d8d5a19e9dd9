groups:
  - name: jetson
    rules:
      - alert: JetsonExporterDown
        expr: up{job="jetson"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: jettop serve does not answer"

      - alert: JetsonSilent
        expr: jetson_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: jettop serve answers, but has no fresh sample of the board"

      # Throttling comes and goes between scrapes, so the share of time is what counts.
      - alert: JetsonThermalThrottling
        expr: avg_over_time(jetson_thermal_throttling[5m]) > 0.2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: heat is holding the clocks down"

      - alert: JetsonNearThrottlePoint
        expr: jetson_thermal_headroom_celsius < 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $value | printf \"%.1f\" }} °C of headroom to the throttle point"

      # The counter runs from boot: only its growth says anything about now.
      - alert: JetsonOverCurrent
        expr: increase(jetson_overcurrent_events_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: new over-current events on {{ $labels.alarm }}"

      # A tachometer with no fan or no wire always reads 0. Unlike jetson_fan_stalled, this outlasts a reboot.
      - alert: JetsonFanStalled
        expr: >
          jetson_fan_speed_rpm < 100 and jetson_fan_duty_ratio > 0.3
          and max_over_time(jetson_fan_speed_rpm[7d]) >= 100
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: fan {{ $labels.fan }} is driven but does not turn"

      - alert: JetsonMemoryLow
        expr: jetson_memory_available_bytes / jetson_memory_size_bytes < 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: only {{ $value | humanizePercentage }} of RAM is available"

      - alert: JetsonOutOfMemory
        expr: increase(jetson_oom_kills_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: the kernel killed a process for lack of memory"

      # Uptime needs no sample from before the outage, and stays right when the board's clock is set.
      - alert: JetsonRebooted
        expr: (jetson_uptime_seconds < 600) * on (job, instance) group_left (reset_reason) jetson_boot_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: booted in the last 10 minutes; reset reason {{ $labels.reset_reason }}"
