package owntopic

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"kafka/internal/cluster"
)

// fussy is a cluster that refuses a topic with some settings.
type fussy struct {
	Log
	refuses []string
	refusal error
	made    []string
}

func (f *fussy) Create(_ context.Context, _ []int32, configs map[string]string) error {
	if slices.ContainsFunc(f.refuses, func(key string) bool { return configs[key] != "" }) {
		return f.refusal
	}
	f.made = slices.Sorted(maps.Keys(configs))
	return nil
}

func TestATopicIsMadeWithTheSettingsThatTheClusterAllows(t *testing.T) {
	c := &cluster.Cluster{Brokers: []cluster.Broker{{ID: 1}}}
	denied := fmt.Errorf("%w: %w", cluster.ErrRefused, cluster.ErrDenied)
	for _, tc := range []struct {
		log  fussy
		want []string
	}{
		{fussy{refuses: []string{"segment.bytes"}, refusal: cluster.ErrRefused},
			[]string{CleanupKey, timestampKey, minISRKey}},
		{fussy{refuses: []string{minISRKey, timestampKey}, refusal: cluster.ErrRefused}, []string{CleanupKey}},
		{fussy{refuses: []string{CleanupKey}, refusal: cluster.ErrRefused}, nil},
		{fussy{refuses: []string{"segment.bytes"}, refusal: denied}, nil},
	} {
		err := Create(t.Context(), &tc.log, c, nil)
		if !slices.Equal(tc.log.made, tc.want) || (err == nil) == (tc.want == nil) {
			t.Errorf("without %v: made with %v: %v", tc.log.refuses, tc.log.made, err)
		}
	}
}
