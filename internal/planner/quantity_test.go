package planner_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/planner"
)

func TestANewQuantityIsOneMoreRow(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	c := shape{brokers: 6, empty: 1, topics: 20, factors: []int{2}, widths: []int{8, 16}}.grow(r)
	// Each is heavy on one broker, in a way that no other quantity shows.
	heavyOn := func(id int32) func(*cluster.Partition) int64 {
		amounts := map[cluster.TopicPartition]int64{}
		for _, p := range c.Partitions {
			if amounts[p.TopicPartition] = 100; p.Replicas[0] == id {
				amounts[p.TopicPartition] = 400
			}
		}
		return func(p *cluster.Partition) int64 { return amounts[p.TopicPartition] }
	}
	rows := []struct {
		name   string
		led    bool
		amount func(*cluster.Partition) int64
	}{{"indexes", false, heavyOn(1)}, {"caches", false, heavyOn(2)}, {"sessions", true, heavyOn(3)}}
	o := defaults(planner.Options{Traffic: true})
	c = applied(c, plan(t, c, o).Assignments)
	for _, row := range rows {
		planner.AddQuantity(t, row.name, row.led, row.amount)
	}
	worst := planner.SkewOf(c, nil, o).Worst
	if !regexp.MustCompile("^(indexes|caches|sessions) are uneven").MatchString(worst) {
		t.Errorf("the skew is %q", worst)
	}
	result, after := settles(t, c, o)
	for _, row := range rows {
		load, share := loads(after.Partitions, row.led, func(p cluster.Partition) int64 { return row.amount(&p) }), 0.0
		for _, each := range load {
			share += each / float64(len(c.Brokers))
		}
		for id, each := range load {
			if !within(0.10, false)(each, share) {
				t.Errorf("broker %d has %.0f of %s, against %.0f; it says %q", id, each, row.name, share, result.Unmet)
			}
		}
	}
}
