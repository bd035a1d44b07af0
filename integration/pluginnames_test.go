package integration

import "testing"

func TestABuiltInCommandWinsOverAPluginOfItsName(t *testing.T) {
	t.Parallel()
	sh := pluginShell(newShell(t, ""))
	for _, name := range []string{"status", "policy", "heal"} {
		sh.writeScript("bin/kafka-"+name, "echo I am the plugin; exit 7")
		sh.kafka(name, "--help").wantCode(0).wantWords("Usage: kafka " + name).wantNoWords("I am the plugin")
		sh.kafka("help", name).wantCode(0).wantNoWords("I am the plugin")
		sh.kafka("plugins").wantCode(0).wantNoWords("kafka-" + name)
	}
}
