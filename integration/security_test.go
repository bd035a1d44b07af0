package integration

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"kafka/internal/testkit/testpki"
)

func TestSecureCluster(t *testing.T) {
	t.Parallel()
	s := startSecureCluster(t)
	s.createTopic("orders", 100_000, ids{1})
	t.Run("logins", s.testLogins)
	t.Run("failures", s.testFailures)
	t.Run("named address", s.testNamedAddress)
	t.Run("Apache's scripts", s.testApacheScripts)
	t.Run("move with no flags", s.testMoveWithNoFlags)
	t.Run("least ACLs", s.testLeastACLs)
	t.Run("groups without an ACL", s.testGroupsWithoutAnACL)
	t.Run("the policy's ACLs", s.testPolicyACLs)
	t.Run("a forger", s.testForger)
	t.Run("MSK IAM", s.testIAM)
}

// keytool runs Java's own tool, so that the stores are as operators have them.
func (s *secureCluster) keytool(args ...string) {
	s.files.start(exec.Command("keytool", append(args, "-noprompt", "-J-XX:TieredStopAtLevel=1")...)).wait().wantCode(0)
}

func (s *secureCluster) testLogins(t *testing.T) {
	admin, write := s.authority.Issue("Test Intermediate", testpki.AsAuthority).Issue("admin"), s.files.writeFile
	pkcs12 := s.mutual(admin, "admin")
	s.keytool("-importkeystore", "-srckeystore", "admin.p12", "-srcstorepass", storePassword, "-srcalias", "1",
		"-destkeystore", "admin.jks", "-deststoretype", "JKS", "-deststorepass", storePassword,
		"-destkeypass", keyPassword)
	s.keytool("-importcert", "-file", "ca.pem", "-keystore", "trust.p12", "-storepass", storePassword)
	continued := strings.NewReplacer("\n", " \\\n  ").Replace
	pem := s.tls("MUTUAL").with("ssl.keystore.type=PEM")

	for name, c := range map[string]client{
		"JKS": {"MUTUAL", []string{"security.protocol=SSL", "ssl.truststore.location=" + s.file("trust.jks"),
			"ssl.keystore.location=" + s.file("admin.jks"), "ssl.keystore.password=" + storePassword,
			"ssl.key.password=" + keyPassword}},
		"PKCS12": pkcs12.with("ssl.truststore.type=PKCS12", "ssl.truststore.location="+s.file("trust.p12"),
			"ssl.truststore.password="+storePassword),
		"TLS 1.2":  pkcs12.at("MUTUAL12"),
		"PEM file": pem.with("ssl.keystore.location=" + write("admin.pem", admin.KeyPEM("")+admin.ChainPEM())),
		"PEM file with an encrypted key": pem.with("ssl.key.password="+keyPassword,
			"ssl.keystore.location="+write("locked.pem", admin.ChainPEM()+admin.KeyPEM(keyPassword))),
		"PEM inline": {"MUTUAL",
			[]string{"security.protocol=SSL", "ssl.truststore.certificates=" + continued(s.authority.ChainPEM()),
				"ssl.keystore.key=" + continued(admin.KeyPEM("")),
				"ssl.keystore.certificate.chain=" + continued(admin.ChainPEM())}},
		"kcat's PEM":    s.kcatMutual(),
		"no name check": s.tls("MISNAMED").with("ssl.endpoint.identification.algorithm="),
		"PLAIN":         s.password("PLAIN", "admin", adminPassword),
		"SCRAM-SHA-256": s.password("SCRAM-SHA-256", "admin", adminPassword),
		"SCRAM-SHA-512": s.password("SCRAM-SHA-512", "admin", adminPassword),
		"kcat's PLAIN": {"SASL", []string{"security.protocol=sasl_plaintext", "sasl.mechanisms=PLAIN",
			"sasl.username=admin", "sasl.password=" + adminPassword}},
		"OAUTHBEARER": s.oauth(fmt.Sprintf("clientSecret=%q", clientSecret)),
		"signed assertion": s.oauth("").with("sasl.oauthbearer.assertion.algorithm=ES256",
			"sasl.oauthbearer.assertion.claim.iss=admin", "sasl.oauthbearer.assertion.claim.sub=admin",
			"sasl.oauthbearer.assertion.private.key.file="+write("signer.pem", s.signer.KeyPEM(""))),
		"a password that is not ASCII": s.password("PLAIN", "odd", oddPassword),
		"GSSAPI keytab":                s.keytab(),
		"GSSAPI ticket cache":          s.kerberos("useTicketCache=true"),
	} {
		t.Run(name, func(t *testing.T) {
			// The sizes come from each broker in turn, and only to a login with rights.
			sh := s.shellFor(t, c)
			sh.kafka("log-dirs", "--by", "partition", "--verbose").wantCode(0).wantWords("orders").
				wantNoWords(secretWord)
			sh.kafka("connection").wantCode(0).wantNoWords(secretWord, "PRIVATE KEY")
		})
	}
}

func (s *secureCluster) testFailures(t *testing.T) {
	stranger := testpki.Authority("Other CA")
	distrust := "ssl.truststore.location=" + s.files.writeFile("other-ca.pem", stranger.ChainPEM())
	outsider, lapsed := s.mutual(stranger.Issue("admin"), "outsider"),
		s.mutual(s.authority.Issue("admin", testpki.Expired), "lapsed")
	plain := s.password("PLAIN", "admin", adminPassword)

	for name, test := range map[string]struct {
		client client
		words  []string
	}{
		"TLS to a plain port": {s.tls("PLAINTEXT"), []string{"does not answer TLS", "plaintext"}},
		"plain to a TLS port": {client{listener: "MUTUAL"}, []string{"speaks TLS", "security.protocol"}},
		"no login":            {s.tls("INTERNAL"), []string{"requires a SASL login"}},
		"login not wanted": {plain.with("security.protocol=SASL_PLAINTEXT").at("PLAINTEXT"),
			[]string{"takes no SASL login"}},
		"mechanism not wanted": {s.password("SCRAM-SHA-512", "admin", adminPassword).with(
			"security.protocol=SASL_PLAINTEXT").at("SASL"), []string{"does not offer", "SCRAM-SHA-512"}},
		"wrong PLAIN password": {s.password("PLAIN", "admin", secretWord),
			[]string{"wrong user name or password", `"admin"`}},
		"wrong SCRAM password": {s.password("SCRAM-SHA-512", "admin", secretWord),
			[]string{"wrong user name or password", `"admin"`}},
		"wrong client secret": {s.oauth(`clientSecret="` + secretWord + `"`),
			[]string{s.tokenEndpoint, "invalid_client"}},
		"stale token": {s.oauth(fmt.Sprintf(`clientSecret=%q scope="stale"`, clientSecret)),
			[]string{"refused the token"}},
		"wrong service name": {s.keytab().with("sasl.kerberos.service.name=nobody"),
			[]string{"no Kerberos ticket for nobody/localhost"}},

		"expired certificate":   {s.tls("EXPIRED"), []string{"broker's certificate", "expired on"}},
		"untrusted certificate": {plain.with(distrust), []string{"not trusted", "Test CA", "other-ca.pem"}},
		"wrong name":            {s.tls("MISNAMED"), []string{"names broker1.example.org, not localhost"}},
		"untrusted with no name check": {s.tls("MISNAMED").with(distrust, "ssl.endpoint.identification.algorithm="),
			[]string{"not trusted"}},

		"no client certificate":              {s.tls("MUTUAL"), []string{"requires a client certificate"}},
		"no client certificate with TLS 1.2": {s.tls("MUTUAL12"), []string{"requires a client certificate"}},
		"untrusted client certificate":       {outsider, []string{"did not accept our client certificate", "Other CA"}},
		"expired client certificate":         {lapsed, []string{"our client certificate", "expired on"}},
		"expired with TLS 1.2":               {lapsed.at("MUTUAL12"), []string{"our client certificate", "expired on"}},
		"advertised address": {client{listener: "LOST"},
			[]string{"advertised address " + lostHost + " does not resolve"}},
	} {
		t.Run(name, func(t *testing.T) {
			kind := "login"
			if test.client.listener == "LOST" {
				kind = "unreachable"
			}
			// The timeout outlasts the test's patience, so a failure that waits for it fails the test.
			s.shellFor(t, test.client).kafka("snapshot", "--verbose", "--json", "--timeout", (2*patience).String()).
				wantFailure(1, kind).wantWords(test.words...).wantNoWords(secretWord)
		})
	}

	t.Run("a silent address before a good one", func(t *testing.T) {
		s.shellFor(t, plain).kafka("log-dirs", "--command-config", "client.properties", "--timeout",
			(2 * patience).String(),
			"--bootstrap-server", silentAddress(t)+","+s.address("INTERNAL")).wantCode(0)
	})
}

// The local broker's login goes to its own listener, and to no address that is not known to be its.
func (s *secureCluster) testNamedAddress(t *testing.T) {
	sh := s.brokerShell(t)
	sh.kafka("log-dirs", "--bootstrap-server", s.address("INTERNAL")).wantCode(0)
	peer := fmt.Sprint("localhost:", s.Node(2).Ports[1]) // outside KAFKA_HOME, so for all we know another cluster's
	sh.kafka("log-dirs", "--bootstrap-server", peer).wantCode(1).wantWords("speaks TLS")
}

func (s *secureCluster) testMoveWithNoFlags(t *testing.T) {
	sh := s.brokerShell(t)
	sh.kafka("reassign", "--yes", sh.planFile(placement{"orders-0": {2, 1}})).wantCode(0).
		wantWords(s.address("INTERNAL"), "as admin", s.Node(1).ConfigFile).wantNoWords(secretWord)
	s.awaitSettled(placement{"orders-0": {2, 1}})
	s.awaitThrottles(nil)
}

// silentAddress accepts connections and never answers.
func silentAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// closedAddress refuses connections. It is the near end of one, so nothing else can listen there meanwhile.
func closedAddress(t *testing.T) string {
	conn, err := net.DialTimeout("tcp", silentAddress(t), time.Minute)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func TestUnreachableClusterNamesEachAddress(t *testing.T) {
	t.Parallel()
	closed, silent := closedAddress(t), silentAddress(t)
	sh := newShell(t, "")
	sh.kafka("snapshot", "--bootstrap-server", closed, "--timeout", (2*patience).String()).wantCode(1).
		wantWords(closed, "refused")
	sh.kafka("snapshot", "--bootstrap-server", closed+","+silent, "--timeout", "2s").wantCode(1).
		wantWords(closed+": connection refused", silent+": no answer within 2s")
	sh.kafka("snapshot", "--bootstrap-server", strings.TrimPrefix(closed, "127.0.0.1")).wantCode(1).
		wantWords("localhost:", "refused")
	sh.kafka("snapshot", "--bootstrap-server", silent, "--command-config",
		sh.writeFile("brief.properties", "request.timeout.ms=500\ndefault.api.timeout.ms=1000\n")).wantCode(1).
		wantWords("no answer within 1s")

	foreign := sh.writeFile("foreign.properties", "security.protocol=SASL_SSL\nsasl.mechanism=DIGEST-MD5\n")
	sh.kafka("snapshot", "--bootstrap-server", closed, "--command-config", foreign).wantCode(2).
		wantWords("DIGEST-MD5 is not supported")
	sh.kafka("snapshot").wantCode(2).wantWords("no cluster found", "KAFKA_BOOTSTRAP_SERVERS", "KAFKA_DISCOVERY is off")
}
