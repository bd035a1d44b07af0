package preflight

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/testkit/sketch"
)

func inFile(file string, plan []cluster.Assignment) []planfile.Entry {
	var entries []planfile.Entry
	for i, a := range plan {
		entries = append(entries, planfile.Entry{Assignment: a, File: file, Line: i + 1})
	}
	return entries
}

// expect wants one problem for each line of want, which is its severity and a piece of its text.
func expect(t *testing.T, c *cluster.Cluster, file, plan, want string) {
	t.Helper()
	got := Check(c, inFile(file, sketch.Plan(strings.Split(plan, ";")...)), 0.2)
	if !slices.EqualFunc(got, slices.Collect(strings.Lines(want)), func(p Problem, line string) bool {
		severity, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		return severity == [...]string{"warn", "force", "fatal"}[p.Severity] && strings.Contains(p.String(), text)
	}) {
		t.Errorf("%s\ngot  %q\nwant %s", plan, got, want)
	}
}

func TestEntriesAgainstTheCluster(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=1TB:900GB /b=1TB:800GB /c=offline /d=1TB:700GB:cordoned
		broker 2 /a=1TB:900GB
		broker 3 /a=1TB:900GB
		broker 4 down
		broker 5 /a=1TB:900GB:cordoned
		broker 6 /a=unknown
		broker 7 /a=offline
		broker 8 silent
		orders-0 1,2 size=1GB
		orders-1 2,4
		orders-2 1,3,2 adding=3 removing=2
		orders-3 4
		orders-4 2,5
		orders-5 1,2 offline=1
		orders-6 2,3
		strict-0 1,2,3 minisr=2
		strict-1 1`)
	for plan, want := range map[string]string{
		"orders-0 1,3":                  "",
		"orders-0 1,2 /b,/a":            "fatal while /c is offline",
		"orders-1 2,3":                  "", // off a dead broker
		"orders-2 1,3":                  "", // the move in flight
		"strict-1 2":                    "force refuse writes with acks=all for the whole copy",
		"strict-1 1,2":                  "force first set min.insync.replicas=1\nwarn rise",
		"orders-1 2,4 /a,/x;orders-3 4": "", // no change
		"orders-4 2,5 /a,/a":            "",
		"orders-5 1,2 /c,/a":            "",
		"Ordres-0 1,2;Ordres-1 1,9": "fatal p:1: unknown topic \"Ordres\"; did you mean \"orders\"?\nfatal p:2: " +
			"Ordres-1: unknown broker 9",
		"zebra-0 1":                 "fatal may describe it",
		"orders-9 1,2":              "fatal last is 6",
		"orders-0 1,9":              "fatal unknown broker 9; the cluster has 1, 2",
		"orders-0 1,1":              "fatal twice",
		"orders-0 1,3;orders-0 1,3": "fatal p:2: orders-0: duplicate of the entry at p:1",
		"orders-0 1,4":              "fatal broker 4 is down",
		"orders-1 3,4":              "warn keeps a replica on broker 4",
		"orders-1 4,2":              "warn cannot be elected",
		"orders-2 1,2":              "fatal already moving to 1,3",
		"orders-2 3,1":              "fatal already moving to 1,3",
		"orders-3 1":                "fatal no leader",
		"orders-4 5,2":              "fatal broker 5 is cordoned",
		"orders-6 2,7":              "fatal every log dir of broker 7\nwarn of unknown disk size",
		"orders-0 1,2 /x,any":       `fatal no log dir "/x"`,
		"orders-0 1,2 /c,any":       "fatal offline",
		"orders-6 2,1 any,/d":       "fatal cordoned",
		"orders-5 1,2 /b,any":       "fatal failed disk",
		"orders-0 1,6":              "warn of unknown disk size (6)",
		"orders-0 1,8 any,/a":       "warn did not list\nwarn of unknown disk size (8)",
		"orders-0 3":                "force fall from 2 replicas to 1",
		"orders-0 1,2,3":            "warn rise",
		"strict-0 1":                "force fall\nforce min.insync.replicas=2",
	} {
		expect(t, c, "p", plan, want)
	}
	expect(t, c, "", "orders-6 2,3,1", "")
	expect(t, c, "", "strict-0 1", "force min.insync.replicas=2")
}

func TestRackSpread(t *testing.T) {
	text := "broker 7 down\n"
	for id := 1; id <= 6; id++ {
		text += fmt.Sprintf("broker %d rack=%c /a=1TB:1TB\n", id, 'a'+(id-1)/2)
	}
	c := sketch.Cluster(text + "t-0 1,3,5\nt-1 1,2,3\nt-2 1,3\nt-3 1,3,7")
	expect(t, c, "p", "t-0 2,4,6;t-1 1,5,3;t-3 1,3,5", "")
	expect(t, c, "p", "t-1 2,1,3", "")
	expect(t, c, "p", "t-0 1,3,4", `force t-0: brokers 3,4 are in the same rack, "b"`)
	expect(t, c, "p", "t-1 1,2,4", "warn no better before")
	expect(t, c, "", "t-2 1,3,2", "force same rack")
	expect(t, c, "", "t-0 1,3,5,6", "")
}

func TestDiskSpace(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=1TB:900GB
		broker 2 /a=100GB:30GB /b=100GB:45GB
		broker 3 /a=100GB:25GB
		broker 4 /a=100GB:25GB
		broker 5 /a=100GB:50GB /b=100GB:50GB
		broker 6 /a=100GB:5GB
		broker 7 /a=100GB:50GB
		big-0 1 size=30GB
		mid-0 1 size=20GB
		mid-1 1 size=20GB
		mid-2 3 size=20GB
		mid-3 4 size=20GB
		mid-4 6 size=20GB
		small-0 1 size=1GB
		flying-0 7,1 size=25GB adding=7 removing=1 log=7:/a:5GB`)
	for plan, want := range map[string]string{
		"mid-0 2": "", // steered to /b
		"mid-0 2 /a": "force broker 2, /a: " +
			"30 GB is free and 20 GB would be added, which is 10 GB too much",
		"big-0 2":                    "force broker 2, /b", // 35 GB of room in all, and 30 GB fits neither
		"mid-0 5 /a;mid-1 5 /b":      "force broker 5, /a + /b",
		"mid-4 1":                    "", // a full disk that only loses
		"mid-4 1;small-0 6":          "warn broker 6",
		"mid-0 7":                    "force broker 7",
		"flying-0 7":                 "",
		"mid-0 3;mid-2 1":            "warn --detach",
		"mid-0 3;mid-2 4;mid-3 1":    "warn broker 3\nwarn broker 4",
		"mid-2 4;mid-3 3":            "force mid-3 (20 GB) does not fit\nforce mid-2 (20 GB) does not fit",
		"mid-4 1;mid-0 6;flying-0 7": "warn stays under 20% free",
	} {
		expect(t, c, "p", plan, want)
	}
}

func TestSteer(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=9TB:9TB
		broker 2 /a=1TB:900GB /b=1TB:800GB
		broker 4 /a=1TB:205GB /b=1TB:700GB /c=2TB:2TB:cordoned
		big-0 1 size=50GB
		small-0 1 size=1GB
		old-0 2 size=1GB
		old-1 2 log=2:/b:1GB`)
	for plan, want := range map[string]string{
		"big-0 2":              "big-0 2",
		"small-0 4":            "small-0 4",
		"small-0 4;big-0 1,4":  "small-0 4;big-0 1,4 any,/b",
		"big-0 4 /a":           "big-0 4 /a",
		"old-0 2 /b;small-0 2": "old-0 2 /b;small-0 2 /b", // /a is being emptied
	} {
		input := sketch.Plan(strings.Split(plan, ";")...)
		if got := Steer(c, input, 0.2); !reflect.DeepEqual(got, sketch.Plan(strings.Split(want, ";")...)) {
			t.Errorf("%s gave %v, want %s", plan, got, want)
		}
		if !reflect.DeepEqual(input, sketch.Plan(strings.Split(plan, ";")...)) {
			t.Errorf("%s was modified", plan)
		}
	}
}

func TestMeasure(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=1000:800 /b=2000:2000
		broker 2 /a=1000:800
		broker 3 /a=1000:900
		t-0 1,2 size=100
		t-1 1,3,2 size=50 adding=3 removing=2 log=3:/a:20
		t-2 1,2 size=7
		t-3 2,1 size=1
		other-0 3,2 size=4 adding=3 removing=2`)
	got := Measure(c, sketch.Plan("t-0 3,1", "t-1 1,3", "t-2 1,2 /b,/a", "t-3 2,1 /a,/a"))
	want := Impact{Partitions: 3, Unchanged: 1, Copies: 2, CopyBytes: 130, DirMoves: 1, DirMoveBytes: 7,
		LeaderChanges: 1,
		UnsizedCopies: Unsized{KnownBytes: 130}, UnsizedDirMoves: Unsized{KnownBytes: 7},
		Changes: []Change{{0, 100, nil, nil}, {1, 30, nil, nil}, {2, 7, []int32{1}, nil}},
		Brokers: []BrokerImpact{
			{
				ID: 1, Fill: Fill{3000, 2800, 158, 165, 158}, OutBytes: 130, DirMoveBytes: 7,
				ReplicasBefore: 4, ReplicasPeak: 4, ReplicasAfter: 4, LeadersBefore: 3, LeadersPeak: 3, LeadersAfter: 2,
				Dirs: []DirImpact{{"/a", Fill{1000, 800, 158, 158, 151}}, {"/b", Fill{2000, 2000, 0, 7, 7}}},
			},
			{ID: 2, Fill: Fill{1000, 800, 162, 162, 8}, ReplicasBefore: 5, ReplicasPeak: 5, ReplicasAfter: 2,
				LeadersBefore: 2, LeadersPeak: 2, LeadersAfter: 1},
			{ID: 3, Fill: Fill{1000, 900, 20, 154, 154}, InBytes: 130, ReplicasPeak: 3, ReplicasAfter: 3,
				LeadersPeak: 2, LeadersAfter: 2},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// shifted moves every partition's last replica three brokers on.
func shifted(c *cluster.Cluster, brokers int32) []cluster.Assignment {
	var plan []cluster.Assignment
	for _, p := range c.Partitions {
		plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition,
			Replicas: []int32{p.Replicas[0], p.Replicas[1], (p.Replicas[2] + 3) % brokers}})
	}
	return plan
}

func TestOneMistakeRepeatedIsCounted(t *testing.T) {
	c := sketch.Large(6, 100)
	plan := shifted(c, 6)
	for _, a := range plan {
		a.Replicas[2] = 99
	}
	got := Check(c, inFile("p", plan), 0.2)
	if len(got) != mostOfAKind || !strings.HasSuffix(got[len(got)-1].Text, "(and 80 more like this)") {
		t.Errorf("got %q", got)
	}
}

func Benchmark333000Entries(b *testing.B) {
	c := sketch.Large(200, 333_000)
	plan := shifted(c, 200)
	entries := inFile("p", plan)
	for name, run := range map[string]func(){
		"Check":      func() { Check(c, entries, 0.2) },
		"CheckTight": func() { Check(c, entries, 0.68) },
		"Steer":      func() { Steer(c, plan, 0.68) },
		"Measure":    func() { Measure(c, plan) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
	}
}

func TestALaterStepAddsToWhatIsKnownOfSizes(t *testing.T) {
	c := sketch.Cluster("broker 1 /a=1000:800\nbroker 2 /a=1000:800\nbroker 3 /a=1000:800\nt-0 1 size=100")
	plan := sketch.Plan("t-0 2", "t-0 3")
	impact := Measure(c, plan[:1])
	impact.Then(After(c, plan[:1]), plan, 1)
	if impact.Copies != 2 || impact.UnsizedCopies != (Unsized{KnownBytes: 200}) {
		t.Errorf("got %+v", impact)
	}
}
