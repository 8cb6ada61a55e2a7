"""When a site must be in, or must be out of, an answer.

A site that serves must count as healthy, and one that does not serve must not, unless an exception
applies. Each exception is a method here, with the documented rule that allows it.
"""

from tests.simulation.clusters import GATEWAY, REFUSED, TIMEOUT
from tests.simulation.knowledge import LEARNT, TRANSIT, Timers

PROBED = 7.0
"""A probe has had `fall` timeouts or `rise` passes, and the votes have crossed the fleet."""


class SiteEvidence:
    """On one real cluster's site, for one replica."""

    def __init__(self, history, observer, cluster):
        self.good = self.good_if_probed = self.alive = False
        """It must count as healthy, on a host without or with a probe; or as a last resort."""
        self.bad = self.bad_if_probed = False
        """It must not count as healthy."""
        self.ready = self.down = False
        """With a probe: some signal must say up; every signal must say down."""
        self.gone = False
        """It is lost and does not serve, so it must not even be answered by failing open."""
        self.may_seem_dead = self.clone_may_count = False
        self._history, self._fleet = history, history.fleet
        self._observer, self._cluster, self._tag = observer, cluster, cluster.tag
        self._timers = Timers(self._fleet)
        self._lost_after = max(cluster.lost_after, observer.replica.cluster.lost_after)
        self._was_told = self._may_have_expired = False
        self._silent_since_told = self._is_incumbent = False

    def update(self):
        observer, cluster, lasted = self._observer, self._cluster, self._timers.lasted
        told = observer.told[self._tag]
        cut_off = not observer.linked(cluster) and self._fleet.now >= self._fleet.half_open_until
        absent = self._timers.age("absent", cut_off)
        lost = absent >= self._history.lost_after + TRANSIT
        unheard = self._fleet.now - observer.heard_at[self._tag]
        self._may_have_expired = not told and (
            self._may_have_expired
            or unheard > self._lost_after - TRANSIT
            or self._history.may_have_been_lost(cluster)
        )
        self._update_incumbent(told)
        self._update_serving(told, lost)

        failing = self._timers.age("failing", not cluster.serves)
        unready = told and not cluster.pods
        if absent == 0:
            self._silent_since_told = self._was_told
        self._was_told = told
        # A site that dies with its cluster has no passing probe to outlast.
        died = self._silent_since_told and failing >= absent >= self._lost_after + TRANSIT
        self.gone = died or (lost and failing >= PROBED and not self._departed_voters())
        self.bad = self._holds(
            "bad",
            self.bad,
            unready or self.gone,
            not cluster.serves and not self._may_seem_up(lost),
        )
        fails = lasted("fails", not cluster.serves and not self._probe_may_miss_it(), PROBED)
        fooled = not lasted("not fooled", not self._passes_configured_probe(), PROBED)
        self.bad_if_probed = unready or fails or (self.gone and not fooled)
        self.down = unready and not fooled

    def _update_incumbent(self, told):
        """The installation that was heard first counts while any of its replicas is heard. One that
        cannot reach its API has no identity, and might be the clone's."""
        observer, history = self._observer, self._history
        heard = any(replica.identified for replica in observer.linked(self._cluster))
        self._is_incumbent = told or (self._is_incumbent and heard and not self._may_have_expired)
        self.clone_may_count = history.was_cloned(self._tag) and not self._is_incumbent

    def _update_serving(self, told, lost):
        cluster, lasted = self._cluster, self._timers.lasted
        findable = cluster.serves and not self._may_not_know_the_address()
        proof_arrives = self._proof_arrives()
        self.may_seem_dead = self._may_have_expired and not proof_arrives
        sound = findable and not (self._may_be_last_called_unready() or self.may_seem_dead)
        self.ready = findable and told
        self.good = self._holds("good", self.good, self.ready, sound)
        self.alive = self.good | lasted("alive", findable and lost and proof_arrives, PROBED)
        passes = lasted("passes", sound and not self._probe_may_fail(), PROBED)
        self.good_if_probed = self.good and passes

    def _holds(self, name, held, at_once, unexcused):
        """True once a report has said so or probes have had time, and then with no lapse."""
        probed = self._timers.lasted(name, unexcused, PROBED)
        return at_once or probed or (held and unexcused)

    # Why a site that serves may be left.

    def _may_not_know_the_address(self):
        """No report has come, the last one has another address, or a clone counts in its place."""
        observer, tag = self._observer, self._tag
        known = observer.knows("report", tag) or observer.knows("stored report", tag)
        addresses = {value for kind, value in observer.knowledge.beliefs[tag] if kind == "address"}
        return not known or addresses != {self._cluster.address} or self.clone_may_count

    def _may_be_last_called_unready(self):
        """A cluster's last known readiness counts, even when it is stale or unread."""
        return ("pods", False) in self._observer.knowledge.beliefs[self._tag]

    def _proof_arrives(self):
        """A lost cluster's site is answered only while a probe shows that the application lives.
        A cluster with a longer `lostAfterSeconds` may not have begun to probe."""
        observer, fleet = self._observer, self._fleet
        own = observer.replica.cluster
        return fleet.reaches(own.tag, self._tag) or any(
            observer.together[tag] >= LEARNT
            and voter is not self._cluster
            and voter.lost_after <= own.lost_after
            and fleet.reaches(tag, self._tag)
            and not self._history.was_cloned(tag)
            and any(self._history.is_settled(r, self._tag) for r in observer.linked(voter))
            for tag, voter in fleet.clusters.items()
        )

    def _probe_may_fail(self):
        """The configured probe is refused, or times out for most of the clusters that vote. A
        voter that gets no reply from any address abstains, and a tie passes."""
        fleet, tag, history = self._fleet, self._tag, self._history
        linked = {replica.tag for replica in self._observer.group}
        voters = (linked | self._departed_voters()) - {tag} - fleet.cannot_probe
        against = {voter for voter in voters if not fleet.reaches(voter, tag)}
        # A voter that has just been linked again brings its vote from before, until it has risen.
        if any(
            self._observer.together[voter] < PROBED
            and fleet.now - history.unreached_at[voter, tag] < PROBED
            for voter in voters
        ):
            return True
        steady = fleet.now - history.changed_at >= history.lost_after + LEARNT
        outvoted = against and (2 * len(against) > len(voters) or not steady)
        unseen = self._may_have_expired and tag in fleet.cannot_probe
        return self._cluster.throttles or outvoted or unseen

    # Why a site that does not serve may be answered.

    def _may_seem_up(self, lost):
        """Without a probe."""
        observer, cluster = self._observer, self._cluster
        linked = observer.linked(cluster)
        if lost or self._history.awaits_its_api(cluster):
            return bool(self._departed_voters())
        if self.clone_may_count:
            return True
        if any(replica.source == "current" for replica in linked):
            # Readiness misses a dead ingress in front of ready pods.
            return ("pods", True) in observer.knowledge.beliefs[self._tag]
        # Until the cluster is lost its last readiness counts, and only 502 to 504 overrule that.
        reply = cluster.reply()
        gateway = reply not in (TIMEOUT, REFUSED) and reply.status in GATEWAY
        return not (gateway and any(self._fleet.reaches(v, self._tag) for v in self._voters()))

    def _probe_may_miss_it(self):
        """A voter that gets no reply from any address, its own included, abstains."""
        fleet = self._fleet

        def gets_a_reply(voter, tag):
            reply = fleet.clusters[tag].reply()
            return fleet.reaches(voter, tag) and reply not in (TIMEOUT, REFUSED)

        voters = self._voters()
        if self._may_not_know_the_address() or self._passes_configured_probe():
            return True
        return not any(
            gets_a_reply(voter, self._tag)
            or (gets_a_reply(voter, voter) and self._history.knows_itself(fleet.clusters[voter]))
            for voter in voters
        )

    def _passes_configured_probe(self):
        """A load balancer's own redirect does, where HTTPS gives no reply."""
        reply = self._cluster.reply(to_configured_probe=True)
        return reply not in (TIMEOUT, REFUSED) and reply.status < 400

    def _departed_voters(self):
        """A cluster's last votes count until it is lost."""
        observer, fleet = self._observer, self._fleet
        lasts = self._history.lost_after + TRANSIT
        return {
            tag
            for tag, heard_at in observer.heard_at.items()
            if tag != self._tag
            and observer.together[tag] < 0
            and fleet.now - max(heard_at, fleet.half_open_until) < lasts
        }

    def _voters(self):
        """The clusters whose votes on the site have surely arrived."""
        observer = self._observer
        return [
            tag
            for tag, voter in self._fleet.clusters.items()
            if observer.together[tag] >= LEARNT
            and not self._history.was_cloned(tag)
            and any(self._history.is_settled(r, self._tag) for r in observer.linked(voter))
        ]
