package help

import (
	"slices"

	"kafka/internal/connect/discovery"
	"kafka/internal/statedir"
)

// What the manual says beyond the commands' definitions.

const conventions = `A - in place of a file is stdin. Broker ids take lists and ranges (1,4-6).
Sizes and rates take units (1.5GiB, 50MB/s), and a bare number is bytes.
Results go to stdout, and progress and messages to stderr.`

var (
	exitDone   = helpEntry{"0", "Done, or nothing to do."}
	exitFailed = helpEntry{"1",
		"The cluster could not be reached, or refused all or part. The message says what did change."}
	exitRefused = helpEntry{"2",
		"Bad input, refused by a safety check, or declined at the prompt. Nothing changed."}
	exitPending     = helpEntry{"3", "Still moving, or queued by a run."}
	exitNeedsPerson = helpEntry{"4", "Needs a person: stuck, different from the plan, or unhealthy."}
	exitInterrupted = helpEntry{"130", "Interrupted."}

	exitCodes = []helpEntry{exitDone, exitFailed, exitRefused, exitPending, exitNeedsPerson, exitInterrupted}
)

var clusterVariables = []helpEntry{
	{discovery.EnvBootstrap, "As --bootstrap-server."},
	{discovery.EnvCommandConfig, "As --command-config."},
	{discovery.EnvServerConfig, "As --server-config."},
	{discovery.EnvCluster, "As --cluster."},
}

var journalVariables = []helpEntry{{"KAFKA_STATE_DIR", "The directory of the journal."}}

var metricsVariables = []helpEntry{
	{"KAFKA_METRICS_URL, KAFKA_METRICS_SELECTOR, KAFKA_METRICS_BROKERS", "As the flags."},
	{"KAFKA_METRICS_TOKEN, KAFKA_METRICS_TOKEN_FILE", "A bearer token for Prometheus, or its file."},
	{"KAFKA_METRICS_USER, KAFKA_METRICS_PASSWORD, KAFKA_METRICS_PASSWORD_FILE", "Basic authentication for Prometheus."},
	{"KAFKA_METRICS_CA", "The PEM file of the authority that signed Prometheus' certificate."},
}

var rareVariables = []helpEntry{
	{discovery.EnvTLSBootstrap,
		"Replaces " + discovery.EnvBootstrap + " when the client file uses TLS, or when that is unset."},
	{discovery.EnvZooKeeper, "The zookeeper.connect of the cluster that those two name."},
	{"KAFKA_CLUSTERS_FILE", "The only clusters file to read."},
	{"KAFKA_HOME", "The only installation to search for a broker's properties and for Apache's scripts."},
	{"KAFKA_DISCOVERY", "Set to off, it stops the search of processes, usual paths and default client files."},
	{"KAFKA_OPTS", "Read for the paths of the JAAS file and of krb5.conf, and for the JAAS file's properties."},
	{"AWS_PROFILE, AWS_REGION, ...", "As for the AWS CLI, in a login to Amazon MSK."},
	{"KCAT_CONFIG, KAFKACAT_CONFIG", "Replace ~/.config/kcat.conf."},
	{"KRB5_CONFIG, KRB5CCNAME", "Kerberos' configuration and ticket cache."},
	{"XDG_CONFIG_HOME, XDG_STATE_HOME", "Replace ~/.config and ~/.local/state."},
	{"NO_COLOR", "Turns colour off."},
}

var clusterFiles = []helpEntry{
	{"~/.config/kafka/clusters.properties, /etc/kafka/clusters.properties", "Named clusters, for --cluster."},
	{"~/.config/kafka/client.properties, ~/.config/kcat.conf",
		"Client properties, where no flag or variable names a cluster."},
	{"/etc/kafka/server.properties, /opt/kafka/config/server.properties, ...",
		"The local broker's properties, as the last resort. A running broker's own file comes before the usual paths."},
}

var journalFiles = []helpEntry{
	{statedir.SharedDir, "The journal of runs, for those who may write it: root and the group kafka-reassign."},
	{"~/.local/state/kafka", "The journal, for everyone else."},
}

var installedFiles = []helpEntry{
	{"/usr/lib/kafka-reassign/bin", "Links such as kafka-verify and kafka-reassign-partitions.sh. " +
		"First on PATH, they stand in for Apache's scripts."},
	{"/usr/share/doc/kafka-reassign", "The rest of the manual."},
}

var scheduleFiles = []helpEntry{
	{"/usr/share/kafka-reassign/kafka-verify.cron",
		"A cron job for every minute. Copy it to /etc/cron.d/kafka-verify."},
	{"/usr/lib/systemd/system/kafka-verify.timer", "The same for systemd. It is off until you enable it."},
	{"/etc/default/kafka-verify", "Variables for that timer's service."},
}

// manualFacts are the closing sections of a command's page.
type manualFacts struct {
	exitCodes, variables, files []helpEntry
	related                     []string
}

func factsOf(command string) manualFacts {
	f := manualFacts{
		exitCodes: []helpEntry{exitDone, exitFailed, exitRefused, exitInterrupted},
		variables: clusterVariables, files: clusterFiles,
	}
	needsPerson := []helpEntry{exitDone, exitFailed, exitRefused, exitNeedsPerson, exitInterrupted}
	offline := []helpEntry{{"0", "Done."}, {"2", "Bad input."}}
	withJournal := func() {
		f.variables, f.files = slices.Concat(f.variables, journalVariables), slices.Concat(f.files, journalFiles)
	}
	switch command {
	case "reassign", "rollback", "cancel":
		withJournal()
		f.exitCodes, f.related = needsPerson, []string{"reassign", "verify", "throttle", "cancel",
			"history", "rollback"}
	case "verify":
		withJournal()
		f.exitCodes, f.files, f.related = exitCodes, slices.Concat(f.files, scheduleFiles), []string{"reassign",
			"throttle", "status"}
	case "status":
		f.exitCodes, f.related = needsPerson, []string{"verify", "log-dirs"}
	case "policy":
		withJournal()
		f.exitCodes, f.related = needsPerson, []string{"plan", "status", "heal"}
	case "top":
		f.related = []string{"status", "verify", "reassign"}
	case "plan":
		f.related = []string{"reassign"}
	case "history":
		f = manualFacts{offline, journalVariables, journalFiles, []string{"reassign", "rollback"}}
	case "connection":
		f.exitCodes = []helpEntry{{"0", "Done."}, {"2", "No cluster was found, or its settings cannot work."}}
		f.variables = slices.Concat(clusterVariables, rareVariables)
	case "plugins":
		f = manualFacts{exitCodes: offline}
	case "completion":
		withJournal()
		f.exitCodes = offline
	case "reassign-partitions", "leader-election":
		f.exitCodes = []helpEntry{{"0", "Done."}, {"1", "Bad input or a failure, as with Apache's script."}}
	}
	if command == "heal" {
		f.variables = slices.Concat(f.variables,
			[]helpEntry{{"KAFKA_NOTIFY_URL, KAFKA_NOTIFY_URL_FILE", "The webhook's URL, or its file."}})
	}
	if slices.Contains([]string{"plan", "reassign", "snapshot", "capacity", "heal", "top"}, command) {
		f.variables = slices.Concat(f.variables, metricsVariables)
	}
	return f
}
