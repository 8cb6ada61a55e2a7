# Alerts for gslbdns. docs/monitoring.md has a runbook entry for each.
# Dropping `instance` and `pod` gives one alert for a cluster, whatever its other target labels.
groups:
  - name: gslbdns
    rules:
      - alert: GslbdnsNoHealthySite
        expr: |
          max without (instance, pod, mode) (
            gslbdns_host_mode{mode=~"FailOpen|Fallback|Empty|ServFail"}
            and ignoring (host, mode) gslbdns_ready == 1
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.host }} has no healthy, undrained site."
          description: "Run: gslbdns explain '{{ $labels.host }}'"

      - alert: GslbdnsOnStandby
        expr: |
          max without (instance, pod, mode) (
            gslbdns_host_mode{mode=~"Standby|LastResort"}
            and ignoring (host, mode) gslbdns_ready == 1
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} is served by a standby site."
          description: "Run: gslbdns explain '{{ $labels.host }}'"

      - alert: GslbdnsStandbyLost
        expr: |
          max without (instance, pod) (
            gslbdns_host_standby_lost and ignoring (host) gslbdns_ready == 1
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} has no site left to fail over to."
          description: "Run: gslbdns explain '{{ $labels.host }}'"

      - alert: GslbdnsFlapping
        expr: max without (instance, pod) (increase(gslbdns_failovers_total[15m])) > 3.5
        labels:
          severity: warning
        annotations:
          summary: "Sites keep leaving and rejoining the answers of {{ $labels.host }}."
          description: "Run: gslbdns explain '{{ $labels.host }}'"

      - alert: GslbdnsNameserversDisagree
        expr: max without (instance, pod) (gslbdns_disagreeing_replicas) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A nameserver in {{ $labels.peer }} gives other answers than one here."
          description: Compare the zones, peers and versions in the two clusters.

      - alert: GslbdnsDuplicateInstallation
        expr: max without (instance, pod) (gslbdns_duplicate_installation) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Two installations use the tag {{ $labels.tag }}."
          description: "{{ $labels.speaking }} counts, and {{ $labels.other }} is ignored."

      - alert: GslbdnsPeerLost
        expr: max without (instance, pod, state) (gslbdns_peer_state{state=~"lost|unknown"}) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The cluster {{ $labels.peer }} is not heard."
          description: "Run: gslbdns get peers"

      - alert: GslbdnsStaleState
        expr: gslbdns_source_stale == 1 or gslbdns_saved_state_in_use == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} answers from the last known state."
          description: "Run: gslbdns get info"

      - alert: GslbdnsDrainForgotten
        expr: time() - min without (instance, pod) (gslbdns_drain_start_timestamp_seconds) > 86400
        labels:
          severity: warning
        annotations:
          summary: "The site {{ $labels.site }} has been drained for over a day."
          description: "End the drain {{ $labels.drain }} if its work is done."

      - alert: GslbdnsRampAborted
        expr: max without (instance, pod) (gslbdns_ramp_aborted) == 1
        labels:
          severity: warning
        annotations:
          summary: "The ramp of {{ $labels.site }} has returned to its start."
          description: "The status of the Drain {{ $labels.drain }} says why."

      - alert: GslbdnsFenceExhausted
        expr: |
          max without (instance, pod, reason) (
            gslbdns_host_steering_warning{reason="FenceExhausted"}
            and ignoring (host, reason) gslbdns_ready == 1
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "A strict region of {{ $labels.host }} has no usable site."
          description: "Run: gslbdns explain '{{ $labels.host }}'"

      - alert: GslbdnsSettingNotHonoured
        expr: max without (instance, pod, reason) (gslbdns_host_steering_warning{reason="NotHonoured"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A nameserver may not honour the settings of {{ $labels.host }}."
          description: "Run: gslbdns explain '{{ $labels.host }}'"

      - alert: GslbdnsVoterUnheard
        expr: max without (instance, pod) (gslbdns_voter_heard) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.peer }} casts no vote on active sites."
          description: "Run there: gslbdns get info"

      - alert: GslbdnsDelegationDrift
        expr: max without (instance, pod) (gslbdns_delegation_drift) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The parent of {{ $labels.zone }} does not delegate it as the fleet wants."
          description: "Run: gslbdns get info"

      - alert: GslbdnsDnssecDsMismatch
        expr: |
          max without (instance, pod) (
            gslbdns_dnssec_ds_mismatch and ignoring (zone) gslbdns_ready == 1
          ) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No DS of {{ $labels.zone }} matches a key in use, so validation fails."
          description: "Run: gslbdns dnssec status"

      - alert: GslbdnsDnssecKeysDiffer
        expr: max without (instance, pod) (gslbdns_dnssec_keys_differ) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The nameservers of {{ $labels.zone }} do not all sign with the same keys."
          description: "Run: gslbdns dnssec status"

      - alert: GslbdnsDnssecKeysNotLoaded
        # A ready replica with no keys has the zone unsigned, which GslbdnsDnssecKeysDiffer covers.
        expr: |
          gslbdns_dnssec_key_file_ignored == 1
          or (gslbdns_dnssec_keys == 0 and ignoring (zone) gslbdns_ready == 0)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has no keys for {{ $labels.zone }}, or ignores their file."
          description: "Run: gslbdns get info"

      - alert: GslbdnsDnssecClockSkew
        expr: |
          abs(gslbdns_dnssec_clock_seconds - timestamp(gslbdns_dnssec_clock_seconds)) > 900
          or abs(gslbdns_dnssec_clock_offset_seconds) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The clock of {{ $labels.instance }} is over 15 minutes off."
          description: Check the time synchronisation of its node.

      - alert: GslbdnsDnssecDsLookupFailing
        expr: max without (instance, pod) (gslbdns_dnssec_keys unless gslbdns_dnssec_parent_ds)
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "The DS of {{ $labels.zone }} cannot be looked up, so a mismatch would go unseen."
          description: Check that the replicas' resolvers can resolve the parent zone.

      - alert: GslbdnsDnssecSigningLimited
        # One burst leaves the 5m range before `for` has passed.
        expr: sum without (instance, pod) (rate(gslbdns_dns_signing_limited_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Queries for unknown names exceed the signing budget.
          description: Look for a flood of random names, or raise dns.signaturesPerSecond.

      - alert: GslbdnsCertificateExpiring
        expr: |
          min without (instance, pod) (gslbdns_certificate_expiry_timestamp_seconds) - time()
          < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The fleet certificate, or its CA, has less than 14 days left.
          description: Renew it, or this cluster will lose its links to the others.

      - alert: GslbdnsReplicaDown
        # Matching on a metric of our own spares the rule from knowing the job's name.
        expr: |
          up == 0 and ignoring (tag, version) max_over_time(gslbdns_build_info[1d])
          or gslbdns_ready == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is not ready, or cannot be scraped."
          description: Read the replica's log.

      - alert: GslbdnsConfigRejected
        expr: gslbdns_config_current == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is not running its config file as it stands."
          description: "Run: gslbdns get info"

      - alert: GslbdnsReplicaFault
        # One task failure leaves the 10m range before `for` has passed, so only repeated ones alert.
        expr: |
          (gslbdns_faults > 0 unless gslbdns_faults == gslbdns_object_faults)
          or sum without (task) (increase(gslbdns_task_failures_total[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has a lasting fault."
          description: "Run: gslbdns get info. If it lists no fault, read the replica's log."

      - alert: GslbdnsInvalidObject
        expr: max without (instance, pod) (gslbdns_object_faults) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "An object is invalid, or its records are refused."
          description: "Run: gslbdns get info"
