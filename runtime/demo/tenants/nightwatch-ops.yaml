# This tenant is fictional and its conversations are model-written.
composition:
  slug: nightwatch-ops
  name: Nightwatch Ops
  tool_routing_mode: observe
  always_include_tools: [page_responder]
  procedural_force_tool_choice: hard
  procedures:
    - {id: know-the-release, action_tool: rollback_deployment, preconditions: [list_deployments]}
    - {id: look-before-restarting, action_tool: restart_service, preconditions: [list_pods]}
  model: {model_name: claude-opus-4-6, thinking: {type: enabled, budget_tokens: 4096}}
  role_models: {action: {model_name: gpt-6.1-sol}}
  tool_trigger_keywords:
    list_alerts: [alert, firing, alarm]
    acknowledge_alert: [ack, "acknowledg*"]
    create_silence: ["silenc*", mute, snooze]
    create_alert_rule: [alert rule, threshold, alert when]
    query_metrics: [metric, latency, p99, error rate, cpu, memory, throughput]
    search_logs: [log, exception, stack trace]
    search_traces: [trace, span, slow request]
    get_error_budget: [slo, budget, burn rate]
    list_deployments: ["deploy*", release, shipped]
    rollback_deployment: [rollback, roll back, roll it back, revert]
    list_pods: [pod, "crash*", "oom*"]
    restart_service: ["restart*", bounce]
    scale_service: ["scal*", replica]
    drain_node: ["drain*", cordon]
    get_feature_flag: [flag, toggle]
    set_feature_flag: [flag, turn off, disable, enable, kill switch]
    get_database_health: [database, db, replication, connection pool]
    list_slow_queries: [slow query, lock, sql]
    get_queue_depth: [queue, backlog, consumer]
    check_certificate: [cert, certificate, tls]
    create_incident: [incident, declare, sev1, sev2]
    post_status_update: [status page, status update]
    get_on_call: [on call, on-call, rotation]
    create_schedule_override: [override, cover, shift]
    search_runbooks: [runbook, playbook]
format: responses
model: gpt-6.1-sol
conversations_per_day: 11
system: >-
  You are the on-call assistant for the Nightwatch platform team, which runs about forty services
  in three regions. The engineer you are helping may have just been woken up, so lead with the
  finding, give numbers with their units and time range, and keep answers short. Assume production
  unless told otherwise, and give times in UTC. Read before you act: check alerts, metrics, logs
  and recent deployments, and say which evidence supports a conclusion. Keep what you saw apart
  from what you suspect. Ask for confirmation before a rollback, a restart or a node drain. Never
  silence an alert for more than a day. A SEV1 is an outage or data loss for most customers; a SEV2
  is a serious degradation. Public updates describe the effect on customers and leave out internal
  names. Explain general reliability concepts from your own knowledge. Never repeat a secret that
  appears in a log. Page the owning team when a fix is beyond your tools.
tools:
  - name: list_alerts
    description: List firing and recently resolved alerts with severity, start time and owning team.
    parameters:
      service?: "string: Only alerts for this service."
      severity?: "string: One of critical, warning or info."
  - name: acknowledge_alert
    description: Acknowledge an alert so that it stops escalating. It stays open until its condition clears.
    parameters:
      alert_id: "string: The alert's id."
      note?: "string: A note for the next responder."
  - name: create_silence
    description: Suppress notifications for matching alerts for up to 24 hours. The alerts are still recorded.
    parameters:
      matcher: "string: A label selector, such as service=checkout."
      minutes: "integer: How long the silence lasts."
      reason: "string: Why it is safe to silence."
  - name: create_alert_rule
    description: Create a metric alert rule and route it to a team. The rule is tested against recent history, and the result says how often it would have fired.
    parameters:
      name: "string: A unique name that states the symptom, such as CheckoutLatencyHigh."
      service: "string: The service the rule belongs to, as named in the catalogue."
      expression: "string: The metric expression to evaluate; it must give one number per series."
      comparison: "string: One of above, below or absent."
      threshold: "number: The value at which the rule fires, in the metric's own unit."
      recovery_threshold?: "number: The value at which it clears; set it apart from the threshold to prevent flapping."
      for_minutes: "integer: How long the condition must hold before anyone is notified."
      interval_seconds?: "integer: How often to evaluate, from 15 to 600."
      severity: "string: Critical pages at any hour, warning opens a ticket, and info is only recorded."
      team: "string: The team whose escalation policy receives the alert."
      group_by?: "string: Comma-separated labels; series that share them make one notification."
      on_missing_data?: "string: One of fire, resolve or keep_state."
      runbook_id?: "string: The runbook linked from the notification; required for critical rules."
      repeat_minutes?: "integer: How often to notify again while unacknowledged."
      backtest_days?: "integer: Days of history to test against, up to 30."
  - name: query_metrics
    description: Query a service's time series and get summary statistics with downsampled points. Raw data is kept for 14 days and hourly rollups for a year.
    parameters:
      service: "string: The service, as named in the catalogue."
      metric: "string: A metric name, such as request_duration, error_ratio, cpu_usage or memory_bytes."
      aggregation?: "string: One of avg, sum, min, max, rate, p50, p95 or p99."
      start: "string: An ISO 8601 time, or an offset from now such as -30m."
      end?: "string: The end of the range; now by default."
      step_seconds?: "integer: Seconds between points; widened if the range would exceed 500 points."
      environment?: "string: Either production or staging."
      region?: "string: One region; all are combined by default."
      filters?: "string: Label selectors joined by commas, such as route=/pay,status=5xx."
      group_by?: "string: Labels to split the result by, such as pod or version."
      compare_to?: "string: An offset such as -7d, to include the same range from the past."
      top?: "integer: Keep only this many of the highest series."
  - name: search_logs
    description: Search structured application logs, newest first. Narrow the time range before raising the limit, since wide searches are sampled.
    parameters:
      service: "string: The service whose logs to search."
      query?: "string: Words, quoted phrases or field:value terms, joined by AND, OR and NOT."
      level?: "string: The lowest level to include, from debug to fatal."
      start: "string: An ISO 8601 time, or an offset from now such as -15m."
      end?: "string: The end of the range; now by default."
      pod?: "string: Only lines from this pod, including its previous container."
      trace_id?: "string: Only lines written while serving this trace."
      context_lines?: "integer: Lines to include before and after each hit."
      group_similar?: "boolean: Whether to collapse lines that differ only in ids and numbers."
      limit?: "integer: Most lines to give, up to 200."
  - name: search_traces
    description: Find sampled distributed traces and show which spans took the time.
    parameters:
      service: "string: The service where the request entered."
      min_duration_ms?: "integer: Only traces slower than this."
      errors_only?: "boolean: Whether to keep only failed requests."
  - name: get_error_budget
    description: Get a service's objective, remaining error budget and current burn rate.
    parameters:
      service: "string: The service name."
      window_days?: "integer: Either 7 or 30."
  - name: list_deployments
    description: List a service's recent deployments with version, time, outcome and change summary.
    parameters:
      service: "string: The service name."
      limit?: "integer: Most deployments to list."
  - name: rollback_deployment
    description: Put a service back on an earlier version and pause its pipeline. Database migrations are not undone.
    parameters:
      service: "string: The service name."
      to_version?: "string: The target; the last healthy version by default."
      reason: "string: Recorded in the deployment history."
  - name: list_pods
    description: List a service's pods with their state, node, restart count and last exit reason.
    parameters:
      service: "string: The service name."
      unhealthy_only?: "boolean: Whether to leave out ready pods."
  - name: restart_service
    description: Restart a service's pods in batches, waiting for each batch to become ready.
    parameters:
      service: "string: The service name."
      batch_percent?: "integer: Share of pods to restart at once; 25 by default."
  - name: scale_service
    description: Set a service's minimum replica count. The autoscaler's own setting comes back when the change expires.
    parameters:
      service: "string: The service name."
      replicas: "integer: The new minimum."
      hours?: "integer: How long it lasts; 12 by default."
  - name: drain_node
    description: Cordon a node and move its pods elsewhere, respecting disruption budgets.
    parameters:
      node: "string: The node name."
      grace_seconds?: "integer: Time each pod gets to shut down."
  - name: get_feature_flag
    description: Get a feature flag's state, rollout percentage and last change.
    parameters:
      key: "string: The flag's key."
  - name: set_feature_flag
    description: Switch a feature flag or change its rollout. Services pick up the change within 30 seconds.
    parameters:
      key: "string: The flag's key."
      enabled: "boolean: The new state."
      percent?: "integer: Share of traffic that gets the feature."
  - name: get_database_health
    description: Get a database cluster's connections, replication lag, disk use and failover state.
    parameters:
      cluster: "string: The cluster, or the service that owns it."
  - name: list_slow_queries
    description: List the longest-running statements on a cluster and the sessions they block. Literal values are removed.
    parameters:
      cluster: "string: The cluster, or the service that owns it."
      min_seconds?: "number: Only statements slower than this."
  - name: get_queue_depth
    description: Get a queue's waiting messages, oldest message age and consumer rate.
    parameters:
      queue: "string: The queue name."
      include_dead_letters?: "boolean: Whether to count the dead-letter queue too."
  - name: check_certificate
    description: Get the expiry date, issuer and renewal state of a certificate in the inventory.
    parameters:
      hostname: "string: The name the certificate covers."
  - name: create_incident
    description: Declare an incident, open its channel and start its timeline. A SEV1 also pages the incident commander rotation.
    parameters:
      title: "string: One line naming the symptom rather than the suspected cause."
      severity: "string: One of SEV1, SEV2 or SEV3."
      services: "string: The affected services, separated by commas."
      customer_impact: "string: What customers see, and roughly how many are affected."
      started_at?: "string: When the impact began, in ISO 8601; the first linked alert by default."
      regions?: "string: The affected regions, separated by commas."
      detected_by?: "string: One of alert, customer_report or engineer."
      alert_ids?: "string: Alerts to attach to the timeline, separated by commas."
      commander?: "string: Who leads the response; the person declaring by default."
      security_related?: "boolean: Whether to make the channel private and notify the security team."
      update_every_minutes?: "integer: How often the commander is reminded to post an update."
  - name: post_status_update
    description: Publish an update on the public status page and notify its subscribers.
    parameters:
      state: "string: One of investigating, identified, monitoring or resolved."
      message: "string: The update, written for customers."
      incident_id?: "string: The incident it belongs to."
  - name: get_on_call
    description: Show a team's primary and secondary responders and the next handover.
    parameters:
      team: "string: The team, or a service it owns."
      at?: "string: A time to look up; now by default."
  - name: create_schedule_override
    description: Put someone else on a rotation for a set period and notify both people.
    parameters:
      email: "string: The work address of the person taking over."
      start: "string: When the override begins, in ISO 8601."
      end: "string: When it ends."
  - name: search_runbooks
    description: Search the team's runbooks and get the matching steps with their last review date.
    parameters:
      query: "string: A symptom, task or alert name."
  - name: page_responder
    description: Page a team's current responder by push and phone. Escalates after five minutes without an answer.
    parameters:
      team: "string: The team to page."
      message: "string: What is wrong and what you need from them."
slots:
  service: [checkout, search-api, billing-worker, auth-gateway, media-resizer]
  node: [worker-a14, worker-b07, worker-c22]
  flag: [new-cart-pricing, async-receipts, ranked-results]
  queue: [email-outbox, webhook-retries, thumbnail-jobs]
  host: [api.example.com, login.example.com]
  email: [sre-secondary@example.com, platform-lead@example.com]
conversations:
  - weight: 9
    turns:
      - user: ["What's firing right now?", "Any alerts on {service}?", "Show me the open alerts", "just got woken by an alarm, what is it"]
        calls: [list_alerts]
        reply: One critical alert is open, for high latency on {service} since 02:14 UTC.
      - user: ["ack it", "Acknowledge that one", "Ack, I'm looking"]
        calls: [acknowledge_alert]
        reply: Acknowledged. It will not escalate.
      - user: ["Show p99 for {service} over the last hour", "How bad is the latency?", "Pull the latency metrics", "graph p99 by region"]
        calls: [query_metrics]
        reply: The p99 rose from 240 ms to 1.8 s at 02:10 UTC, in all three regions.
  - weight: 6
    turns:
      - user: ["Error rate on {service} jumped. Was there a deploy?", "Compare the {service} error rate with its last release", "Check {service} metrics against today's deployments"]
        calls: [query_metrics, list_deployments]
        reply: Errors rose to 6% two minutes after version 4.18.2 went out. Shall I roll back to 4.18.1?
      - user: ["Yes, roll it back", "yes, revert", "Yes, do the rollback", "Yes, go ahead"]
        calls: [rollback_deployment]
        reply: The service is back on 4.18.1 and its pipeline is paused.
      - user: ["thanks", "Nice, thank you", "Thanks, back to bed"]
        reply: You're welcome. The pipeline stays paused until someone resumes it.
  - weight: 7
    turns:
      - user: ["Search the {service} logs for timeouts", "Any exceptions in {service} in the last 15 minutes?", "tail the error logs for {service}", "Get me a stack trace from {service}", "What is {service} complaining about?"]
        calls: [search_logs]
        reply: There are 412 timeouts in 15 minutes, all on calls to the inventory service.
      - user: ["Find a slow request and break it down", "Show me a trace", "Which span takes the time?"]
        calls: [search_traces]
        reply: In the slowest trace, 2.7 of 2.9 seconds go to one inventory lookup.
  - weight: 5
    turns:
      - user: ["{service} keeps crashing, should we restart it?", "Check the {service} pods and restart if they're stuck", "Bounce {service}, I think it's OOMing"]
        calls: [list_pods]
        reply: Three of eight pods are near their memory limit and failing readiness. Shall I do a rolling restart?
      - user: ["Yes, go ahead", "do it", "yes please"]
        calls: [restart_service]
        reply: All eight pods are ready again.
      - user: ["What does exit code 137 mean?", "Why would a container exit with 137?", "What is the difference between SIGTERM and SIGKILL?"]
        reply: Code 137 means SIGKILL, which a process cannot catch, unlike SIGTERM. It usually follows a breached memory limit.
  - weight: 5
    turns:
      - user: ["How deep is the {queue} queue?", "Check the backlog on {queue}", "Are the {queue} consumers keeping up?", "queue depth for {queue} please"]
        calls: [get_queue_depth]
        reply: There are 48,000 messages waiting, and the oldest is 19 minutes old.
      - user: ["Scale the workers to 12", "Go to 12 replicas", "scale it up to 12 for now", "Set the workers to 12 replicas", "Throw 12 workers at that queue"]
        calls: [scale_service]
        reply: The minimum is now 12 replicas for the next 12 hours.
  - weight: 4
    turns:
      - user: ["Declare a SEV2 for {service}", "Open an incident, {service} is degraded", "We need a sev2 on {service}"]
        reply: What are customers seeing?
      - user: ["About one request in five fails", "Timeouts, for maybe 20% of them", "Slow pages and some 502s since 14:05"]
        calls: [create_incident]
        reply: INC-2291 is open as a SEV2, with you as commander.
      - user: ["Put investigating on the status page", "Post a status update saying we're on it", "Update the status page too", "Tell customers we're investigating the incident"]
        calls: [post_status_update]
        reply: The status page now says that some requests are failing and we are investigating.
  - weight: 5
    turns:
      - user: ["Who is on call for {service}?", "Show the {service} rotation", "who's on-call for {service} tonight", "Look up the on-call for {service}", "Who has the pager for {service}?"]
        calls: [get_on_call]
        reply: The primary is {email} until 09:00 UTC.
      - user: ["Page them, {service} is timing out", "Wake them up please", "Send them a page about the timeouts"]
        calls: [page_responder]
        reply: Paged. It escalates in five minutes if nobody answers.
  - weight: 2
    turns:
      - user: ["Have {email} cover Saturday for me", "Add an override for Saturday: {email}", "Give my Saturday shift to {email}"]
        calls: [create_schedule_override]
        reply: Saturday is reassigned, and you have both been notified.
  - weight: 4
    turns:
      - user: ["How is the {service} database doing?", "Check replication lag for {service}", "Is the {service} connection pool full?", "db health for {service}"]
        calls: [get_database_health]
        reply: It is using 188 of 200 connections, and replication is 41 seconds behind.
      - user: ["Any slow queries?", "Is something holding a lock?", "Show the longest-running SQL", "List the slow queries", "What's hogging the database?"]
        calls: [list_slow_queries]
        reply: A reporting query has run for 14 minutes and is blocking 23 sessions.
  - weight: 3
    turns:
      - user: ["Is the {flag} flag on?", "Check the {flag} toggle", "What's the rollout on flag {flag}?"]
        calls: [get_feature_flag]
        reply: It is on for 50% of traffic, up from 10% an hour ago.
      - user: ["Disable it", "Turn off {flag}", "hit the kill switch"]
        calls: [set_feature_flag]
        reply: It is off, and services will pick that up within 30 seconds.
  - weight: 3
    turns:
      - user: ["Drain {node}, its disk is failing", "Cordon and drain {node}", "We need to drain {node} for maintenance"]
        reply: That moves every pod off {node}. Go ahead?
      - user: ["Yes, go ahead", "yes", "Confirmed"]
        calls: [drain_node]
        reply: The node is cordoned and empty.
      - user: ["Silence its alerts for two hours", "Mute {node} for 2h", "Snooze anything from that node for two hours"]
        calls: [create_silence]
        reply: Alerts from {node} are silenced for two hours.
  - weight: 3
    turns:
      - user: ["How much error budget does {service} have left?", "Are we meeting the {service} SLO?", "What's the burn rate on {service}?"]
        calls: [get_error_budget]
        reply: It has 38% of its 30-day budget left, against a 99.9% objective.
      - user: ["How much downtime does three nines allow?", "What is 99.9% in minutes per month?", "What does three nines mean in practice?"]
        reply: About 43 minutes of full downtime in 30 days.
  - weight: 2
    turns:
      - user: ["Create an alert rule for slow responses on {service}", "Alert when {service} gets slow", "Add a latency threshold for {service}"]
        reply: At what value, and for how long?
      - user: ["800 ms for ten minutes", "Over 800 ms, 10 min, warning only", "Make the threshold 800 ms for 10 minutes"]
        calls: [create_alert_rule]
        reply: The rule is live. It would have fired twice in the past week.
  - weight: 2
    turns:
      - user: ["When does the cert for {host} expire?", "Check TLS on {host}", "Did the {host} certificate renew?"]
        calls: [check_certificate]
        reply: It expires in nine days, and the last automatic renewal failed.
      - user: ["Is there a runbook for that?", "Find the renewal playbook", "Pull up the runbook for manual renewal", "What are our steps for renewing a cert by hand?"]
        calls: [search_runbooks]
        reply: The runbook says to check the DNS challenge record, rerun the renewal job and reload the edge proxies.
  - weight: 10
    turns:
      - user: ["What is the difference between liveness and readiness probes?", "What does a readiness probe do?", "When should a liveness probe fail?", "Explain readiness versus liveness"]
        reply: Failing readiness stops traffic to a container. Failing liveness kills it, so keep that for states it cannot recover from.
      - user: ["Why shouldn't a health check call other services?", "What is a cascading failure?", "How does one bad dependency take down everything?"]
        reply: When every caller fails along with a shared dependency, one fault spreads, and the surviving instances are overloaded too.
  - weight: 10
    turns:
      - user: ["Why add jitter to retries?", "What is a thundering herd?", "How does exponential backoff work?", "What causes a retry storm?"]
        reply: Clients that fail together retry together. Doubling the wait and adding a random offset spreads that load out.
      - user: ["Makes sense, thanks", "thank you", "Got it, thanks"]
        reply: Glad it helped.
  - weight: 9
    turns:
      - user: ["What is the difference between a 502 and a 504?", "What does a 504 mean?", "When does a proxy answer 502?"]
        reply: A 502 means the proxy got a bad answer from upstream. A 504 means it got none in time.
