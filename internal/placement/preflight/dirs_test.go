package preflight

import (
	"slices"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
)

func TestABrokerWithAFailedDiskMovesNoLogButTakesNewOnes(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=1TB:900GB /b=1TB:800GB /c=offline
		broker 2 /a=1TB:900GB /b=1TB:800GB
		t-0 1 size=1GB
		t-1 2 size=1GB`)
	expect(t, c, "plan", "t-0 1 /b", "fatal between the dirs of broker 1 while /c is offline")
	expect(t, c, "plan", "t-1 2 /b", "")
	expect(t, c, "plan", "t-1 1 /b", "")
}

func TestCopiesThatFitOnlyOneWayAreSteeredThatWay(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=1TB:900GB
		broker 2 /a=100GB:51GB /b=100GB:41GB
		t-0 1 size=20GB
		t-1 1 size=15GB
		t-2 1 size=15GB`)
	expect(t, c, "plan", "t-0 2;t-1 2;t-2 2", "")
	var dirs string
	for _, a := range Steer(c, sketch.Plan("t-0 2", "t-1 2", "t-2 2"), 0.2) {
		dirs += a.DirOf(2)
	}
	if dirs != "/b/a/a" {
		t.Errorf("the copies go to %s", dirs)
	}
	booked := newLedger(c, movesOf(c, sketch.Plan("t-0 2", "t-1 2", "t-2 2")), 0.2)[2]
	if !slices.Equal(booked.logsAfter, []int{2, 1}) {
		t.Errorf("the dirs are left with %v logs", booked.logsAfter)
	}
}

func TestALowerFloorIsAdvisedOnlyWhereItHelps(t *testing.T) {
	c := sketch.Cluster("broker 1 /a=1TB:900GB\nbroker 2 /a=100GB:30GB\nt-0 1 size=20GB\nt-1 1 size=40GB")
	expect(t, c, "plan", "t-0 2", "force or lower --min-free")
	expect(t, c, "plan", "t-1 2", "force or add disk space")
}

func TestACopyIsSteeredPastABarredDir(t *testing.T) {
	c := sketch.Cluster("broker 1 /a=1TB:900GB\nbroker 2 /a=1TB:500GB /b=1TB:990GB\nt-0 1 size=1GB")
	c.Barred.Dirs = []cluster.BrokerDir{{Broker: 2, Dir: "/b"}}
	if dir := Steer(c, sketch.Plan("t-0 2"), 0.2)[0].DirOf(2); dir != "/a" {
		t.Errorf("it goes to %q", dir)
	}
	expect(t, c, "plan", "t-0 2 /b", "")
}
