package capacity

import (
	"cmp"
	"math"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// grownWithin takes a log that is this near to its final size for full-grown, since rates are estimates.
const grownWithin = 0.1

// Kafka's defaults, for settings that were not read.
const (
	usualSegmentBytes  = 1 << 30
	usualSegmentMillis = 7 * 24 * 3600 * 1000
	usualCheckMillis   = 5 * 60 * 1000
)

// growth is one log's future. It grows at rate, in bytes a second, for as many seconds as it lasts. From then on it
// drops by swing bytes each time that a segment is deleted, and grows back.
type growth struct {
	topic              string
	rate, lasts, swing float64
}

// growthOf is for a replica of that size. It reports false where the partition's writes or retention were not read.
func growthOf(p *cluster.Partition, size int64, keeps cluster.Retention) (g growth, known bool) {
	switch {
	case p.Writes == nil:
		return g, false
	case p.Writes.Mean <= 0:
		return g, true
	case !keeps.Known:
		return g, false
	}
	rate := float64(p.Writes.Mean)
	writtenIn := func(millis int64) float64 { return rate * float64(millis) / 1000 }
	segment := min(float64(cmp.Or(keeps.SegmentBytes, usualSegmentBytes)),
		writtenIn(cmp.Or(keeps.SegmentMillis, usualSegmentMillis)))
	kept, swing := math.Inf(1), segment+writtenIn(cmp.Or(keeps.CheckMillis, usualCheckMillis))
	if keeps.Millis != cluster.Forever {
		kept = writtenIn(keeps.Millis)
	}
	if keeps.Bytes != cluster.Forever {
		kept = min(kept, float64(keeps.Bytes))
	}
	if keeps.Compacted { // what compaction leaves cannot be told, but it never touches the active segment
		kept, swing = 0, segment
	}
	if final := kept + swing; final > float64(size)*(1+grownWithin) {
		g = growth{p.Topic, rate, (final - float64(size)) / rate, swing}
	}
	return g, true
}

// over returns the part of a log that lies on one of so many disks.
func (g growth) over(disks int) growth {
	g.rate /= float64(disks)
	g.swing /= float64(disks)
	return g
}

// after returns by how much the log has grown in that many seconds.
func (g growth) after(seconds float64) float64 {
	if seconds <= g.lasts {
		return g.rate * seconds
	}
	return g.rate*g.lasts - g.swing + math.Mod(g.rate*(seconds-g.lasts), g.swing)
}

// staggered cuts the growth of one disk's logs short, by as much as they will never be at their largest together.
func staggered(logs []growth) []growth {
	bounded := lists.Filter(logs, func(g growth) bool { return g.lasts < horizon })
	if len(bounded) == 0 {
		return logs
	}
	peaks := lists.Sum(bounded, func(g growth) float64 { return g.after(g.lasts) })
	reached := min(max(reachedByChance(bounded, peaks), reachedInStep(bounded)), peaks)
	return lists.Map(logs, func(g growth) growth {
		if g.lasts < horizon {
			g.lasts *= reached / peaks
		}
		return g
	})
}

// reachedByChance is for the long run, in which a topic's logs roll together and topics at random: their mean, and
// three standard deviations.
func reachedByChance(logs []growth, peaks float64) float64 {
	var swings, variance float64
	for _, topic := range lists.GroupBy(logs, func(g growth) string { return g.topic }) {
		swing := lists.Sum(topic, func(g growth) float64 { return g.swing })
		swings += swing
		variance += swing * swing / 12
	}
	return peaks - swings/2 + 3*math.Sqrt(variance)
}

// reachedInStep is for the next round, in which topics that were made together still roll together. It tries some of
// the moments at which a log peaks.
func reachedInStep(logs []growth) (most float64) {
	const tries = 16
	moments := lists.Map(logs, func(g growth) float64 { return g.lasts })
	slices.Sort(moments)
	for i := 0; i < len(moments); i += len(moments)/tries + 1 {
		most = max(most, lists.Sum(logs, func(g growth) float64 { return g.after(moments[i]) }))
	}
	return most
}
