package integration

import (
	"os/exec"
	"testing"
)

// Discovery reads a process's command line, directory and environment, so a shell can pose as the JVM.
func TestRunningBrokerOutranksTheSampleFile(t *testing.T) {
	t.Parallel()
	broker := newShell(t, "")
	broker.writeFile("config/server.properties", "listeners=PLAINTEXT://sample.invalid:1\n")
	broker.writeFile("live.properties", "listeners=PLAINTEXT://:2\n")
	broker.env["NAME"] = "live.invalid"
	jvm := exec.Command("sh", "-c", "echo started; while :; do sleep 1; done", "kafka.Kafka", "live.properties",
		"--override", "advertised.listeners=PLAINTEXT://${env:NAME}:2")
	jvm.Args[0] = "java"
	broker.start(jvm).awaitOutput("started")

	sh := newShell(t, "")
	sh.env["KAFKA_HOME"] = broker.home
	sh.kafka("connection").wantCode(2).wantWords("KAFKA_DISCOVERY is off")
	delete(sh.env, "KAFKA_DISCOVERY")
	sh.kafka("connection").wantCode(0).wantWords("live.invalid:2", "live.properties").wantNoWords("sample.invalid")
}
