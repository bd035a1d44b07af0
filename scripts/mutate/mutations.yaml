# Each entry removes one safety rule: in "file", "text" must occur once, and is replaced with "becomes".
# The tests of "package" that "run" matches must pass before that, and fail after it.

- rule: The fence blocks the requests of a holder that was replaced
  file: internal/ledger/fence.go
  text: 'if len(items) == 0 || f.allows(ctx) {'
  becomes: 'if f.allows(ctx) || true {'
  package: ./internal/ledger
  run: TestTheFence

- rule: The lease expires
  file: internal/ledger/holder.go
  text: '!h.isBehind() && h.ledger.within(h.renewed, Lease)'
  becomes: '!h.isBehind()'
  package: ./internal/ledger
  run: TestTheLease

- rule: The log's order decides who holds a run
  file: internal/ledger/state.go
  text: ' && r.Replaces == e.Claim.Name:'
  becomes: ':'
  package: ./internal/ledger
  run: TestCases/claims

- rule: A holder that was replaced cannot advance or end its run
  file: internal/ledger/state.go
  text: 'r.Claim == e.Claim.Name && r.Seq'
  becomes: 'r.Seq'
  package: ./internal/ledger
  run: TestCases/claims

- rule: A healer opens a run only in its turn
  file: internal/ledger/state.go
  text: 'if turn != nil && *turn != s.Turn {'
  becomes: 'if false {'
  package: ./internal/ledger
  run: TestCases/healers

- rule: A rolling restart checks that each stop is safe
  file: internal/maintenance/order.go
  text: 'return s.judge(q).objection()'
  becomes: 'return ""'
  package: ./internal/maintenance
  run: TestCases/restart

- rule: A rolling restart waits for replicas to catch up
  file: internal/maintenance/order.go
  text: 'if behind > 0 {'
  becomes: 'if false {'
  package: ./internal/maintenance
  run: TestCases/restart

- rule: ok-to-stop sees a rolling restart
  file: internal/maintenance/judge.go
  text: 'ids = append(ids, run.Restart.Begun...)'
  becomes: 'continue'
  package: ./internal/maintenance
  run: TestCases/ok-to-stop

- rule: The healer does not carry on a forced run
  file: internal/heal/unfinished.go
  text: 'moves.Settings.Forced || '
  becomes: ''
  package: ./internal/heal
  run: TestCases/unfinished

- rule: The healer does not carry on a run that gives up records
  file: internal/heal/unfinished.go
  text: 'm.AcceptsLoss || '
  becomes: ''
  package: ./internal/heal
  run: TestCases/unfinished

- rule: The healer does not carry on a run that drops replicas
  file: internal/heal/unfinished.go
  text: 'len(m.To.Replicas) < len(m.From.Replicas)'
  becomes: 'false'
  package: ./internal/heal
  run: TestCases/unfinished

- rule: The healer leaves a paused run
  file: internal/heal/unfinished.go
  text: 'case run.Paused:'
  becomes: 'case false:'
  package: ./internal/heal
  run: TestCases/unfinished

- rule: The healer drops no replica
  file: internal/heal/plan.go
  text: 'len(a.Replicas) < len(p.Target())'
  becomes: 'false'
  package: ./internal/heal
  run: TestNoRemedysPlan

- rule: The healer holds back during a rolling restart
  file: internal/heal/restraint.go
  text: 'case len(j.Runs) > 0 && j.Runs[0].IsRestart():'
  becomes: 'case false:'
  package: ./internal/heal
  run: TestCases/restraint

- rule: A broker that lists no log directories is unknown to the healer
  file: internal/heal/restraint.go
  text: ' || c.Broker(id).LogDirs == nil'
  becomes: ''
  package: ./internal/heal
  run: TestCases/restraint

- rule: A broker that lists no log directories keeps its disk throttle
  file: internal/throttle/stale.go
  text: ' || b.LogDirs == nil'
  becomes: ''
  package: ./internal/throttle
  run: TestADiskRateStays

- rule: A plan does not retarget a moving partition
  file: internal/placement/preflight/check.go
  text: 'case p.Moving() && !slices.Equal(p.Target(), e.Replicas):'
  becomes: 'case false:'
  package: ./internal/placement/preflight
  run: TestEntries

- rule: The planner does not retarget a moving partition
  file: internal/planner/planner.go
  text: 'case each.Moving() || each.MovingDirs():'
  becomes: 'case false:'
  package: ./internal/planner
  run: TestPlansThatHaveOneRightAnswer

- rule: A run does not retarget a partition that someone else has moved
  file: internal/runs/executor/track.go
  text: 'case p.Moving() || !cluster.SameBrokers(p.Replicas, m.From.Replicas):'
  becomes: 'case false:'
  package: ./internal/runs/executor
  run: TestAPartitionChanged

- rule: No move is cancelled unless an original replica is in sync
  file: internal/runs/undo/cancel.go
  text: 'if inSync == 0 {'
  becomes: 'if false {'
  package: ./internal/runs/undo
  run: TestCancel

- rule: A surprise in the metadata is believed only when it lasts
  file: internal/runs/admin/lag.go
  text: 'd.Open() && now.Sub(d.since) >= lag'
  becomes: 'd.Open()'
  package: ./internal/runs/executor
  run: TestAGrowthThatIsCancelled|TestOneLook

- rule: A throttle list is set whole, never with APPEND
  file: wire/configs.go
  text: 'kmsg.IncrementalAlterConfigOpSet'
  becomes: 'kmsg.IncrementalAlterConfigOpAppend'
  package: ./integration
  run: TestPartialFailureIsReported # on the fake cluster, so it starts no broker

- rule: A policy counts only with its digest
  file: internal/policies/record.go
  text: 'v.flaw, v.Value = cluster.Forged, nil'
  becomes: 'v.digest.Seq = r.Offset + 100'
  package: ./internal/heal
  run: TestAPolicyCountsOnly

- rule: An old version cannot be replayed
  file: internal/trust/book.go
  text: '_ = b.Change(ctx, []Digest{d}, lists.Filter(b.Of(d.Subject), func(old Digest) bool { return old.Seq < d.Seq }))'
  becomes: ''
  package: ./internal/heal
  run: TestARunThatAPersonStopped

- rule: A note counts only with its digest
  file: internal/ledger/proof.go
  text: 'return found || subject == ""'
  becomes: 'return found || true'
  package: ./internal/heal
  run: TestAForgerShortens

- rule: A run counts only with its digest
  file: internal/ledger/proof.go
  text: 'Unproven: !found,'
  becomes: 'Unproven: false,'
  package: ./internal/heal
  run: TestAForgedRunMovesNothing

- rule: A holder sets no rate that has no digest
  file: internal/ledger/notes.go
  text: 't.Paused = t.Paused || unproven.Paused'
  becomes: 't = unproven'
  package: ./internal/heal
  run: TestAForgedRate

- rule: A run that has ended loses the digest that keeps it open
  file: internal/ledger/proof.go
  text: '_ = l.Book.Change(ctx, nil, doomed)'
  becomes: '_ = doomed'
  package: ./internal/heal
  run: TestARunThatAPersonStopped.*/cancelled

- rule: Another cluster's records count for nothing
  file: internal/ledger/format.go
  text: 'case s.isForeign(r.Cluster):'
  becomes: 'case false:'
  package: ./internal/heal
  run: TestAnotherClustersTopics

- rule: What has been erased calls a person
  file: internal/heal/trust.go
  text: 's.Flaw == cluster.Erased || s.Flaw == cluster.Inherited'
  becomes: 's.Flaw == cluster.Inherited'
  package: ./internal/heal
  run: TestWhatHasBeenErased

- rule: What predates digests awaits a person
  file: internal/heal/trust.go
  text: 's.Flaw == cluster.Erased || s.Flaw == cluster.Inherited'
  becomes: 's.Flaw == cluster.Erased'
  package: ./internal/heal
  run: TestWhatPredatesDigests

- rule: Without digests, the healer does not act beside an authorizer
  file: internal/heal/trust.go
  text: 'case book.HasAuthorizer(ctx):'
  becomes: 'case false:'
  package: ./internal/heal
  run: TestWithNoDigests

- rule: No remedy goes against a mark
  file: internal/heal/plan.go
  text: 'if mark.IsOpposedBy(c, a) &&'
  becomes: 'if false && mark.IsOpposedBy(c, a) &&'
  package: ./internal/heal
  run: TestNoRemedysPlan

- rule: A broker that someone has emptied is treated as marked
  file: internal/marks/marks.go
  text: 'if holds[id] == 0 && len(holds) > 0 {'
  becomes: 'if holds[id] < 0 {'
  package: ./internal/heal
  run: TestABrokerThatAPersonEmptied.*/a_plan,_release

- rule: The healer does not balance what a person has placed
  file: internal/heal/balance.go
  text: '.Placed(j.Cluster, j.Now)'
  becomes: '.Placed(j.Cluster, j.Now)[:0]'
  package: ./internal/heal
  run: TestWhatAPersonPlaced

- rule: A queued move respects a demotion
  file: internal/runs/executor/demote.go
  text: ' || (m.Status.Phase == journal.Queued && !m.Underway(p)) {'
  becomes: ' {'
  package: ./internal/heal
  run: TestNoRunStands

- rule: A broker that has just returned is on probation
  file: internal/heal/probation.go
  text: 'min(firstProbation<<s.Returns, longestProbation)'
  becomes: '0'
  package: ./internal/heal
  run: TestABrokerThatReturnsLeads

- rule: A broker that is recovering its logs is not rebuilt
  file: internal/heal/deadbrokers.go
  text: 'slices.Contains(q.Observers, id) ||'
  becomes: ''
  package: ./internal/heal
  run: TestABrokerThatIsRecovering

- rule: An offline partition calls a person at once
  file: internal/heal/offline.go
  text: 'len(offline) == 0 || !j.isOn()'
  becomes: 'true'
  package: ./internal/heal
  run: TestAnOfflinePartition

- rule: The healer demotes only one slow broker
  file: internal/heal/slowbrokers.go
  text: 'isDemoted && demoted.Broker != id:'
  becomes: 'isDemoted && false:'
  package: ./internal/heal
  run: TestOnlyOneSlowBroker

- rule: A refill is never paced below its writes
  file: internal/heal/refills.go
  text: 'return writes + max(headroom, writes/2)'
  becomes: 'return headroom'
  package: ./internal/heal
  run: TestARefillIsPaced

- rule: A person's cancel gets a digest
  file: internal/runs/cancel.go
  text: 'defer s.veto(ctx, c, result.StoppedRuns...)'
  becomes: ''
  package: ./internal/heal
  run: TestACancelCannotBeForgedAway

- rule: A reserved node counts as gone
  file: internal/maintenance/judge.go
  text: 'ids := marks.Nodes(s.reserved)'
  becomes: 'var ids []int32'
  package: ./internal/maintenance
  run: TestCases/ok-to-stop

- rule: A reserved voter counts as gone
  file: internal/maintenance/judge.go
  text: 'if len(left) < len(voters) {'
  becomes: 'if false {'
  package: ./internal/maintenance
  run: TestCases/ok-to-stop

- rule: A stop is judged again beside the newest reservations
  file: internal/maintenance/reserve.go
  text: 'seen.reserved = reserved'
  becomes: '_ = reserved'
  package: ./internal/maintenance
  run: TestOfTwoHosts

- rule: A yes that was reserved before a long freeze is asked again
  file: internal/maintenance/reserve.go
  text: 'took > longestReserving'
  becomes: 'took < 0'
  package: ./internal/maintenance
  run: TestAFrozenHost

- rule: Only a later observation ends a reservation
  file: internal/marks/stops.go
  text: '!slices.ContainsFunc(known, r.isSame) || '
  becomes: ''
  package: ./internal/maintenance
  run: TestAnOldObservation

- rule: A reservation of a node that was down outlasts its return
  file: internal/marks/reservations.go
  text: 'if runs(c, id) {'
  becomes: 'if true {'
  package: ./internal/maintenance
  run: TestAReservationOutlasts

- rule: Two clocks do not end a reservation early
  file: internal/marks/stops.go
  text: 'age -= mostSkew'
  becomes: 'age -= 0'
  package: ./internal/maintenance
  run: TestAReservationOutlasts

- rule: A stop with an unread min.insync.replicas is no yes
  file: internal/maintenance/judge.go
  text: '} else if len(unread) > 0 {'
  becomes: '} else if false {'
  package: ./internal/maintenance
  run: TestAnUnreadMinISR

- rule: A resumed restart runs no command that is not recorded
  file: internal/maintenance/roller.go
  text: '!r.begin(ctx, turn); {'
  becomes: '!r.begin(ctx, turn) && false; {'
  package: ./internal/maintenance
  run: TestACancelKeeps

- rule: A restart that halts ends its command
  file: internal/maintenance/roller.go
  text: 'command.Close(over && failed == nil && !stays(turn[i].ID))'
  becomes: 'command.Close(failed == nil)'
  package: ./internal/maintenance
  run: TestOnlyACommand

- rule: A restart that is killed ends its command
  file: internal/maintenance/shell/shell.go
  text: 'kill -TERM 0; sleep 3; kill -KILL 0;'
  becomes: 'true;'
  package: ./internal/maintenance/shell
  run: TestTheGroupEnds

- rule: A restart repeats its check after a wait
  file: internal/maintenance/gates.go
  text: 'r.Check == nil || isFresh {'
  becomes: 'r.Check == nil || isFresh || true {'
  package: ./internal/maintenance
  run: TestTheSafetyCheckFollows

- rule: A restart waits for a slow node
  file: internal/maintenance/gates.go
  text: 'if slices.Contains(ids, suspect.Broker) {'
  becomes: 'if false {'
  package: ./internal/maintenance
  run: TestASlowNode

- rule: A retirement is judged beside the newest marks
  file: internal/maintenance/mark.go
  text: 'judged)) > 0 {'
  becomes: 'judged)) < 0 {'
  package: ./internal/maintenance
  run: TestOfTwoRetirements

- rule: A retirement leaves the other voters a majority
  file: internal/maintenance/voters.go
  text: 'if len(sound) >= need {'
  becomes: 'if len(sound) >= 0 {'
  package: ./internal/maintenance
  run: TestRetireKeepsAVoter

- rule: The healer starts no upkeep beside a reserved stop
  file: internal/heal/assess.go
  text: 'case len(j.reserved) > 0:'
  becomes: 'case false:'
  package: ./internal/heal
  run: TestCases/reservations

- rule: The healer copies nothing to a reserved broker
  file: internal/heal/assess.go
  text: ', marks.Nodes(j.reserved))'
  becomes: ')'
  package: ./internal/heal
  run: TestCases/reservations

- rule: A retirement cuts no broker off from the quorum
  file: internal/maintenance/voters.go
  text: 'if len(stranded) == 0 {'
  becomes: 'if len(stranded) >= 0 {'
  package: ./internal/maintenance
  run: TestRetireKeepsTheOnlyVoter

- rule: Recording or posting an event outdates no repair
  file: internal/ledger/state.go
  text: 'if !strings.HasPrefix(r.subject, Aside) {'
  becomes: 'if !strings.HasPrefix(r.subject, Aside) || true {'
  package: ./internal/ledger
  run: TestANoteThatIsAside

- rule: A time to come in a note silences no call for a person
  file: internal/events/board.go
  text: 'return !t.After(now) && now.Sub(t) < span'
  becomes: 'return now.Sub(t) < span'
  package: ./internal/heal
  run: TestAForgedNoteSilences

- rule: An event counts as posted only once the webhook has taken it
  file: internal/events/courier.go
  text: 'done = posts{Next: e.position}'
  becomes: 'done.Posting = time.Time{}'
  package: ./internal/heal
  run: TestAnEndpointThatIsDown

- rule: No error shows the webhook's URL
  file: internal/events/webhook.go
  text: 'ErrWebhook, whyUnreached(err))'
  becomes: 'ErrWebhook, whyUnreached(err)+err.Error())'
  package: ./internal/events
  run: TestNoFailureShowsTheURL

- rule: A stalled run that is planned again lowers no replication factor
  file: internal/heal/replan.go
  text: 'KeepFactors: true'
  becomes: 'KeepFactors: false'
  package: ./internal/heal
  run: TestPlanningAStalledRunAgain

- rule: A repair rebuilds what fits
  file: internal/heal/plan.go
  text: 'runs.DefaultTolerance), true'
  becomes: 'runs.DefaultTolerance), false'
  package: ./internal/heal
  run: TestWhatFitsIsRepaired

- rule: A repair's last resort is no reserved broker
  file: internal/heal/plan.go
  text: 'lists.Distinct(firm.Replicas, marks.Nodes(j.reserved))'
  becomes: 'lists.Distinct(firm.Replicas)'
  package: ./internal/heal
  run: TestARepairsLastResort

- rule: A stray record of a later version stops nothing
  file: internal/ledger/ledger.go
  text: 'newest > 0 && l.Book.Admits(newest)'
  becomes: 'newest > 0'
  package: ./internal/heal
  run: TestAStrayRecord

- rule: A broker that returns after its repair is told of its old logs
  file: internal/heal/probation.go
  text: 's.Relieved = now'
  becomes: 's.Relieved = time.Time{}'
  package: ./internal/heal
  run: TestABrokerThatReturnsAfterItsRepair

- rule: Our topic is made where some of its settings are refused
  file: internal/cluster/owntopic/owntopic.go
  text: 'if !errors.Is(err, cluster.ErrRefused) || errors.Is(err, cluster.ErrDenied) {'
  becomes: 'if true {'
  package: ./internal/cluster/owntopic
  run: TestATopicIsMade

- rule: The healer does not claim a repair that only shrinks our topics
  file: internal/heal/plan.go
  text: '!step.how.mayFindNothing && !r.helps() {'
  becomes: 'false {'
  package: ./internal/heal
  run: TestWithNoBrokerToSpare

- rule: The healer's advice begins with the run that is in the way
  file: internal/heal/restraint.go
  text: 'if j.isBusy() {'
  becomes: 'if false {'
  package: ./internal/heal
  run: TestAfterASecondDeath

- rule: A voter of a static quorum is not called retired
  file: internal/maintenance/unregister.go
  text: 'if r.result.Voting = voting; len(voting) > 0 {'
  becomes: 'if false {'
  package: ./internal/maintenance
  run: TestAVoterOfAStaticQuorum

- rule: A restart keeps the order given
  file: internal/maintenance/order.go
  text: 'if !roll.Ordered {'
  becomes: 'if true {'
  package: ./internal/maintenance
  run: TestARollKeepsTheOrder

- rule: A restart keeps to the policy's window
  file: internal/maintenance/restart.go
  text: 'set.Windows = runs.Options{}.Under(seen.Cluster).Windows'
  becomes: '_ = runs.Options{}'
  package: ./internal/maintenance
  run: TestARollKeepsToThePolicys

- rule: A failed disk is not waited for
  file: internal/maintenance/harm.go
  text: 'return s.OnFailedDisk(p, id) })'
  becomes: 'return false })'
  package: ./internal/maintenance
  run: TestAFailedDiskIsNamed|TestARestartMendsFailed

- rule: A log grows by a segment beyond its retention
  file: internal/capacity/growth.go
  text: 'final := kept + swing;'
  becomes: 'final := kept;'
  package: ./internal/capacity
  run: TestADiskGrows

- rule: A replica counts with its own size
  file: internal/planner/parts.go
  text: 'return p.BytesOn(f.ids[n]) })'
  becomes: 'return p.SizeBytes })'
  package: ./internal/planner
  run: TestAReplicaCountsWith

- rule: Taking away the last spare replica needs --force
  file: internal/placement/preflight/check.go
  text: 'before > minISR && !objected {'
  becomes: 'before > minISR && !objected && false {'
  package: ./internal/placement/preflight
  run: TestTakingAwayTheLastSpare

- rule: capacity invents no rack
  file: internal/capacity/whatif.go
  text: 'case rack == "" || slices.Contains(racks, rack):'
  becomes: 'case !isNew:'
  package: ./internal/capacity
  run: TestAddNames

- rule: Failover stays in the racks that may lead
  file: internal/planner/failover.go
  text: 'if slices.ContainsFunc(each.replicas[1:], unfit) {'
  becomes: 'if false {'
  package: ./internal/planner
  run: TestFailoverStays

- rule: capacity is not right_sized without grounds
  file: internal/capacity/size.go
  text: 'p.doubt(); doubt != "" {'
  becomes: 'p.doubt(); false {'
  package: ./internal/capacity
  run: TestRightSized

- rule: A broker's disks are evened by writes
  file: internal/planner/evendirs.go
  text: '[]*quantity{bytesHeld, writesHeld}'
  becomes: '[]*quantity{bytesHeld}'
  package: ./internal/planner
  run: TestDisksAreEvenedByWrites

- rule: An id_token stands in for an access token
  file: internal/connect/security/oauth.go
  text: 'fields["access_token"] = fields["id_token"]'
  becomes: 'fields["unused"] = fields["id_token"]'
  package: ./internal/connect/security
  run: TestAnIDToken

- rule: retire takes the flags that it advises
  file: commands/retire.go
  text: 'lossFlag(), minFreeFlag()'
  becomes: 'minFreeFlag()'
  package: ./commands
  run: TestRetireTakesTheFlags

- rule: A follower's failed disk under our topic is waited out
  file: internal/heal/restraint.go
  text: 'return time.Minute'
  becomes: 'return time.Second'
  package: ./internal/heal
  run: TestAFollowersFailedDiskThat

- rule: A cancel outlasts an outage that ends at its prompt
  file: internal/runs/cancel.go
  text: 'if err := stopping.Unseen(ctx, c, outage); err != nil {'
  becomes: 'if _, err := outage, stopping.Unseen(ctx, c, s.Runs.Topic.Unread); err != nil {'
  package: ./internal/runs
  run: TestACancelStopsTheRunThough

- rule: A cancelled run leaves no marker
  file: internal/runs/executor/ending.go
  text: 'if e.NeedsMarker && marker.Has(c, e.Run.ID) {'
  becomes: 'if false {'
  package: ./internal/runs
  run: TestARunThatIsCancelledDrops

- rule: Steering keeps a floor, and a higher one for a repair
  file: internal/runs/executor/steering/steering.go
  text: 'part = repairFloorPart'
  becomes: 'part = floorPart'
  package: ./internal/runs/executor
  run: TestARepairHasAHigherFloor

- rule: Steering backs off where writes take too long
  file: internal/runs/executor/steering/pace.go
  text: 'p.backOff(now, s, p.seen.Queued > 2*p.seen.Worst)'
  becomes: 'p.restart(now)'
  package: ./internal/runs/executor
  run: TestBacksOffWithinSeconds

- rule: Steering stops backing off when that does not help
  file: internal/runs/executor/steering/pace.go
  text: 'if r.to > 0 && (was < futilePart'
  becomes: 'if false && (was < futilePart'
  package: ./internal/runs/executor
  run: TestARunStopsSlowingDown

- rule: Steering doubts a baseline that would stall the run
  file: internal/runs/executor/steering/pace.go
  text: '&& p.doubtsBaseline(now) {'
  becomes: '&& false {'
  package: ./internal/runs/executor
  run: TestANoisyBaseline

- rule: Steering starts gently beside live writes
  file: internal/runs/executor/steering/steering.go
  text: 's.flow, s.copies, s.paced = startFetches*h.fetchBytes(k.Broker), 1, true'
  becomes: 's.paced = true'
  package: ./internal/runs/executor
  run: TestANewSenderBegins

- rule: Steering keeps no place for a copy that stands still
  file: internal/runs/executor/steering/inflight.go
  text: '.since) >= progress.Window'
  becomes: '.since) >= time.Hour'
  package: ./internal/runs/executor
  run: TestACopyThatStandsStill

- rule: Steering keeps no place for a copy to a dead broker
  file: internal/runs/executor/steering/inflight.go
  text: 'return !h.c.Answers(replica.From) || !h.c.Answers(replica.To)'
  becomes: 'return false'
  package: ./internal/runs/executor
  run: TestACopyToADeadBroker

- rule: Steering does not hold the last fetch back
  file: internal/runs/executor/steering/rate.go
  text: '!sets || s.landing ||'
  becomes: '!sets ||'
  package: ./internal/runs/executor
  run: TestNoRateHoldsTheLastFetch

- rule: Steering leaves no rate that stops a killed run's copies
  file: internal/runs/executor/steering/rate.go
  text: 'float64(traffic)+floorOf(float64(most-traffic), false),'
  becomes: 'float64(traffic),'
  package: ./internal/runs/executor
  run: KilledInAPause

- rule: Steering does not take its own rate for an operator's
  file: internal/runs/executor/steering/rate.go
  text: 'return rate%1000 == lastDigits'
  becomes: 'return false'
  package: ./internal/runs/executor
  run: TestARateThatTheSteeringLeft

- rule: Steering takes no baseline beside the copies of a resumed run
  file: internal/runs/executor/steer.go
  text: 'if s.run.Count(journal.Starting, journal.Started) == 0 {'
  becomes: 'if true {'
  package: ./internal/runs/executor
  run: TestAResumedRunSlows

- rule: The probe calls a time unknown without a write
  file: internal/load/latency/waits.go
  text: 'known || w.live'
  becomes: 'true'
  package: ./internal/load/latency
  run: TestWithoutTraffic

- rule: The probe blames no broker for a partition under min.insync.replicas
  file: internal/load/latency/sample.go
  text: '&& !refusesWrites &&'
  becomes: '&& (true || !refusesWrites) &&'
  package: ./internal/load/latency
  run: UnderMinISR

- rule: Steering adds no copies that a slow link cannot bear under a low rate
  file: internal/runs/executor/steering/pace.go
  text: ' && p.bearsLongerRounds(now, s)'
  becomes: ''
  package: ./internal/runs/executor
  run: TestALowFixedRate
