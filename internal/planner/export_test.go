package planner

import (
	"slices"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

// AddQuantity adds a row to the table for one test, which must not be parallel.
func AddQuantity(t *testing.T, name string, led bool, amount func(*cluster.Partition) int64) {
	before := quantities
	t.Cleanup(func() { quantities = before })
	quantities = append(slices.Clip(before), &quantity{
		name: name, amount: func(p *part) int64 { return amount(p.Partition) }, text: units.Size, led: led,
		asked: wantsTraffic, slack: 2, firmness: 1, yields: true,
	})
}
