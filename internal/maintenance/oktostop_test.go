package maintenance_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/maintenance"
	"kafka/internal/testkit/sim"
)

var seeds = flag.Uint64("seeds", 1, "how many times the usual number of seeds to try")

func TestOKToStopTellsWaitFromNever(t *testing.T) {
	for _, tc := range []struct {
		stage func(*site)
		ask   maintenance.StopOptions
		want  string
	}{
		{func(*site) {}, maintenance.StopOptions{Nodes: []int32{1, 101}}, "yes []"},
		{func(*site) {}, maintenance.StopOptions{Rack: "a"}, "yes []"},
		{func(*site) {}, maintenance.StopOptions{Nodes: []int32{1, 2}, Wait: true}, "never [under_min_isr]"},
		{func(*site) {}, maintenance.StopOptions{Nodes: []int32{101, 102}}, "never [quorum]"},
		{func(s *site) { s.Add("lone", 0, 0, 1) }, maintenance.StopOptions{Nodes: []int32{1}}, "never [offline]"},
		{func(s *site) { s.Fence(2) }, maintenance.StopOptions{Nodes: []int32{1}}, "wait [under_min_isr]"},
		{func(s *site) { s.Fence(2) }, maintenance.StopOptions{Nodes: []int32{5}}, "yes []"},
		{func(s *site) { s.Broker(2).Dead = true }, maintenance.StopOptions{Nodes: []int32{1}}, "wait [under_min_isr]"},
		{func(s *site) { s.KillVoter(103) }, maintenance.StopOptions{Nodes: []int32{102}}, "wait [quorum]"},
		{func(s *site) { s.Outage = true }, maintenance.StopOptions{Nodes: []int32{1}}, "wait [quorum]"},
		{func(s *site) { s.Unreadable = "orders" }, maintenance.StopOptions{Nodes: []int32{1}}, "never [unseen]"},
		{func(s *site) {
			s.Fence(2)
			s.Spawn(time.Minute, func(*sim.Actor) { s.Revive(2) })
		}, maintenance.StopOptions{Nodes: []int32{1}, Wait: true}, "yes []"},
	} {
		s := newSite(t, 1, false)
		tc.stage(s)
		v, p := s.okToStop(tc.ask)
		p.Exits(exit.OK)
		kinds := lists.Map(v.Reasons, func(r maintenance.Reason) string { return r.Kind })
		s.Want(fmt.Sprint(tc.ask), fmt.Sprint(v.Answer, " ", kinds), tc.want)
	}
	s := newSite(t, 1, false)
	_, p := s.okToStop(maintenance.StopOptions{Nodes: []int32{7}})
	p.Exits(exit.BadInput, "no node 7")
	_, p = s.okToStop(maintenance.StopOptions{Rack: "A"})
	p.Exits(exit.BadInput, "its racks are a, b, c")
}

// disturb leaves the cluster with odd topics, moves in flight, and nodes that are down, just killed or catching up.
func (s *site) disturb() {
	pick := func(count int) []int32 {
		return lists.Map(s.Random.Perm(6)[:count], func(i int) int32 { return int32(i + 1) })
	}
	s.DeleteTopic("orders")
	for i := range 1 + s.Random.IntN(4) {
		replicas := pick(2 + s.Random.IntN(3))
		p := s.Add(fmt.Sprint("t", i), int64(s.Random.IntN(3000))*sim.MB, 0, replicas...)
		if s.setMinISR(p.Topic, 1+s.Random.IntN(2)); s.Random.IntN(2) == 0 {
			to := cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: pick(1 + s.Random.IntN(3))}
			s.Do(func(a *sim.Actor) { a.Reassign(context.Background(), []cluster.Assignment{to}) })
		}
	}
	nodes := append(pick(s.Random.IntN(3)), 101+s.Random.Int32N(9))
	for _, id := range nodes {
		switch fate := s.Random.IntN(3); {
		case id > 6 && s.Voter(id) == nil:
		case fate == 0 && id <= 6:
			s.Broker(id).Dead = true
		case fate == 1:
			s.stop(id)
			s.start(id)
		default:
			s.stop(id)
		}
	}
}

func TestOKToStopAgreesWithStopping(t *testing.T) {
	answers := map[string]int{}
	for seed := range 1000 * *seeds {
		s := newSite(t, seed, seed%4 == 0)
		s.Lagging = seed%2 == 0
		s.disturb()
		nodes := []int32{1 + s.Random.Int32N(6), 1 + s.Random.Int32N(6), 101 + s.Random.Int32N(3)}
		nodes = lists.Distinct(lists.Filter(nodes[s.Random.IntN(2):], func(id int32) bool {
			return id <= 6 || (s.Voter(id) != nil && s.Random.IntN(2) == 0)
		}))
		settled := !s.Lagging && !slices.ContainsFunc(s.Partitions, (*sim.Partition).Copying)
		v, p := s.okToStop(maintenance.StopOptions{Nodes: nodes, DryRun: true})
		if p.Err != nil {
			s.Complain("%v", p.Err)
		}
		answers[v.Answer]++
		s.RunFor(time.Duration(s.Random.IntN(4000)) * time.Millisecond) // a move may end meanwhile
		for _, id := range nodes {
			s.stop(id)
		}
		harm := s.harm(func(p *sim.Partition) bool {
			return slices.ContainsFunc(p.Replicas, func(id int32) bool { return slices.Contains(nodes, id) })
		})
		if v.OK && harm != "" {
			s.Complain("nodes %v were to be safe to stop, and %s", nodes, harm)
		}
		if !v.OK && harm == "" && settled && v.Reasons[0].Kind != "quorum" {
			s.Complain("nodes %v stopped with no harm, against %v", nodes, v.Reasons)
		}
		s.KillAll()
	}
	if t.Log(answers); min(answers["yes"], answers["wait"], answers["never"]) < 100 {
		t.Errorf("the seeds try too little: %v", answers)
	}
}
