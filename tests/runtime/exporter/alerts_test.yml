# promtool test rules tests/serve/alerts_test.yml
# Each rule sees a board that must raise it (bad), and a near miss that must not (fine).
rule_files:
  - ../../../contrib/alerts.yml
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="jetson",instance="bad"}', values: "0x10"}
      - {series: 'up{job="jetson",instance="fine"}', values: "1x9 0"}
      - {series: 'up{job="node",instance="fine"}', values: "0x10"}
      - {series: 'jetson_up{instance="bad"}', values: "0x10"}
      - {series: 'jetson_up{instance="fine"}', values: "1x9 0"}
      - {series: 'jetson_thermal_throttling{instance="bad"}', values: "0 1 0 1 0 1 0 1 0 1 0"}
      - {series: 'jetson_thermal_throttling{instance="fine"}', values: "0x9 1"}
      - {series: 'jetson_thermal_headroom_celsius{instance="bad"}', values: "3.5+0x10"}
      - {series: 'jetson_thermal_headroom_celsius{instance="fine"}', values: "6+0x10"}
      - {series: 'jetson_overcurrent_events_total{instance="bad",alarm="oc3"}', values: "412+0x8 415 415"}
      - {series: 'jetson_overcurrent_events_total{instance="fine",alarm="oc3"}', values: "412+0x10"}
      - {series: 'jetson_fan_speed_rpm{instance="bad",fan="0"}', values: "3000 0x9"}
      - {series: 'jetson_fan_speed_rpm{instance="fine",fan="1"}', values: "0x10"}
      - {series: 'jetson_fan_duty_ratio{instance="fine",fan="1"}', values: "1+0x10"}
      - {series: 'jetson_fan_duty_ratio{instance="bad",fan="0"}', values: "0.8+0x10"}
      - {series: 'jetson_fan_speed_rpm{instance="fine",fan="0"}', values: "3000 0x9"}
      - {series: 'jetson_fan_duty_ratio{instance="fine",fan="0"}', values: "0x10"}
      - {series: 'jetson_memory_available_bytes{instance="bad"}', values: "200+0x10"}
      - {series: 'jetson_memory_size_bytes{instance="bad"}', values: "8000+0x10"}
      - {series: 'jetson_memory_available_bytes{instance="fine"}', values: "800+0x10"}
      - {series: 'jetson_memory_size_bytes{instance="fine"}', values: "8000+0x10"}
      - {series: 'jetson_oom_kills_total{instance="bad"}', values: "0x8 1 1"}
      - {series: 'jetson_oom_kills_total{instance="fine"}', values: "3+0x5 0x4"}
      - {series: 'jetson_uptime_seconds{instance="bad"}', values: "9000 _x8 40 100"}
      - {series: 'jetson_boot_info{instance="bad",reset_reason="MAINSWRST"}', values: "1 _x10"}
      - {series: 'jetson_boot_info{instance="bad",reset_reason="SENSOR"}', values: "_x9 1 1"}
      - {series: 'jetson_uptime_seconds{instance="fine"}', values: "60+60x10"}
      - {series: 'jetson_boot_info{instance="fine",reset_reason="unknown"}', values: "1+0x10"}
    alert_rule_test:
      - alertname: JetsonExporterDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: jetson, instance: bad}
            exp_annotations: {summary: "bad: jettop serve does not answer"}
      - alertname: JetsonSilent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad: jettop serve answers, but has no fresh sample of the board"}
      - alertname: JetsonThermalThrottling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad: heat is holding the clocks down"}
      - alertname: JetsonNearThrottlePoint
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "bad: 3.5 °C of headroom to the throttle point"}
      - alertname: JetsonOverCurrent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, alarm: oc3}
            exp_annotations: {summary: "bad: new over-current events on oc3"}
      - alertname: JetsonFanStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, fan: "0"}
            exp_annotations: {summary: "bad: fan 0 is driven but does not turn"}
      - alertname: JetsonMemoryLow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "bad: only 2.5% of RAM is available"}
      - alertname: JetsonOutOfMemory
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad: the kernel killed a process for lack of memory"}
      - alertname: JetsonRebooted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, reset_reason: SENSOR}
            exp_annotations: {summary: "bad: booted in the last 10 minutes; reset reason SENSOR"}
