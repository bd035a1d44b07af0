package health

import (
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
)

const brokers = `
	broker 1 rack=a /d=100GB:50GB
	broker 2 rack=b /d=100GB:50GB
	broker 3 rack=b /d=100GB:50GB
	`

// summary gives "kind! command" for each finding, with the mark where it is a risk.
func summary(r Report) []string {
	var lines []string
	for _, f := range r.Findings {
		if f.Kind == FragileTopics && (r.AtRisk || r.Partitions > 2) { // one case has it alone
			continue
		}
		lines = append(lines, f.Kind+map[bool]string{true: "! ", false: " "}[f.AtRisk]+f.Command)
	}
	return lines
}

func TestFindings(t *testing.T) {
	for _, tc := range []struct {
		cluster, waitingFor string
		want                []string
	}{
		{"", "", nil},
		{"t-0 1,2\nt-1 3,1 minisr=2", "",
			[]string{"fragile_partitions kafka reassign --topics t --replication-factor 3"}},
		{"broker 4 down\nt-0 1,2", "", []string{"stopped_brokers kafka retire 4"}},
		{"t-0 1,3,2 adding=3 removing=2", "", nil},
		{"t-0 1,2 isr=1", "1 replica on broker 2 to catch up", []string{"under_replicated! kafka status --wait"}},
		{"t-0 1,2 isr=1 minisr=2", "broker 2",
			[]string{"under_min_isr! kafka status --wait", "under_replicated! kafka status --wait"}},
		{"broker 4 down\nt-0 1,4", "broker 4 to come back",
			[]string{"dead_brokers! kafka reassign --remove 4", "under_replicated! kafka status --wait"}},
		{"broker 4 down\nt-0 4", "broker 4",
			[]string{"offline_partitions! kafka status --wait", "dead_brokers! kafka reassign --remove 4"}},
		{"broker 4 down\nt-0 4,1 isr=4 leader=-1", "broker 4", []string{
			"offline_partitions! kafka leader-elect --unclean --partitions t-0",
			"dead_brokers! kafka reassign --remove 4",
		}},
		{"broker 4 down\nt-0 4,1 adding=4 removing=1", "broker 4",
			[]string{"dead_brokers! kafka reassign --remove 4", "blocked_moves kafka cancel --topics t"}},
		{"broker 4 rack=b silent\nt-0 1,4", "broker 4", []string{"silent_brokers! kafka status --wait"}},
		{"broker 4 rack=b /a=offline /b=1TB:1TB", "",
			[]string{"offline_log_dirs! kafka throttle set 50MB/s --catch-up --brokers 4"}},
		{"broker 4 rack=b /a=100GB:2GB", "", []string{"full_disks! kafka reassign --bytes-only"}},
		{"broker 4 rack=b /a=100GB:10GB /b=100GB:90GB", "", []string{"filling_disks kafka reassign --disks"}},
		{"broker 4 rack=b /a=100TB:10TB", "", []string{"filling_disks kafka log-dirs --by topic"}},
		{"broker 4 rack=b /a=unknown", "", nil},
		{"broker 4 rack=b old\nt-0 4 minisr=2", "",
			[]string{"too_few_replicas kafka reassign --topics t --replication-factor 2"}},
		{"t-0 1 minisr=2", "", []string{
			"too_few_replicas kafka configs --alter --entity-type topics --entity-name t --add-config " +
				"min.insync.replicas=1",
		}},
		{"t-0 1,2 adding=2 minisr=2", "", []string{"under_min_isr! kafka cancel --topics t"}},
		{"t-0 2,3", "", []string{"rack_violations kafka reassign --fix-racks"}},
		{"t-0 1,2 leader=2", "", []string{"not_preferred_leader kafka leader-elect --all"}},
		{"t-0 1,2\nt-1 1,2", "", []string{"leader_skew kafka reassign --leaders-only"}},
		{"t-0 1\nt-1 1\nt-2 1\nt-3 2", "", nil}, // no reordering would help
	} {
		c := sketch.Cluster(brokers + tc.cluster)
		r := Assess(c, latency.Reading{}, 100, 0.2)
		if got := summary(r); !slices.Equal(got, tc.want) ||
			r.AtRisk != strings.Contains(strings.Join(tc.want, ""), "!") {
			t.Errorf("%q\ngot  %q, at risk %v\nwant %q", tc.cluster, got, r.AtRisk, tc.want)
		}
		if got := WaitingFor(c); !strings.Contains(got, tc.waitingFor) || r.InSync != (tc.waitingFor == "") {
			t.Errorf("%q waits for %q, want %q", tc.cluster, got, tc.waitingFor)
		}
	}
}

func TestAReplicaOnAFailedDiskIsNotExpectedToCatchUp(t *testing.T) {
	r := Assess(sketch.Cluster(brokers+"t-0 1,2 offline=2"), latency.Reading{}, 100, 0.2)
	if len(r.Findings) != 1 || !strings.Contains(r.Findings[0].Advice, "failed disk of broker 2") {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestFindingsInConfigs(t *testing.T) {
	c := sketch.Cluster(brokers + "t-0 1,2")
	c.Configs.Brokers = map[int32]cluster.Settings{1: {cluster.LeaderRateKey: "1000"}}
	c.Configs.Default = cluster.Settings{"kafka.reassign.run.r1.kafka7": "", cluster.LeaderRateKey: "5000"}
	want := []string{"unfinished_runs kafka reassign --resume", "stale_throttles kafka verify"}
	if got := summary(Assess(c, latency.Reading{}, 100, 0.2)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	c.Configs.Denied, want[1] = cluster.ErrDenied, "unread_configs kafka connection"
	if got := summary(Assess(c, latency.Reading{}, 100, 0.2)); !slices.Equal(got, want) {
		t.Errorf("without the ACL, got %q", got)
	}
}

func TestMovesCountWhatIsLeft(t *testing.T) {
	c := sketch.Cluster(brokers + "t-0 1,3,2 size=100 adding=3 removing=2 log=3:/d:30\nt-1 1 size=10 future=1:/e:4")
	if got := Assess(c, latency.Reading{}, 100, 0.2).Moves; got != (Moves{Partitions: 1, DirMoves: 1, BytesLeft: 76}) {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkAssess200000Partitions(b *testing.B) {
	c := sketch.Large(200, 200_000)
	for b.Loop() {
		Assess(c, latency.Reading{}, 100, 0.2)
	}
}
