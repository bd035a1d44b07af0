package security

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"kafka/internal/testkit/testpki"
)

func oauthSettings(pairs ...string) Settings {
	return settings(append([]string{KeyProtocol, SASLSSL, KeyMechanism, OAuthBearer}, pairs...)...)
}

func TestWhatTheTokenEndpointGets(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	der, _ := x509.MarshalPKCS8PrivateKey(rsaKey)
	rsaFile := save(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	ec := testpki.Authority("mover")
	ecFile := save(t, ec.KeyPEM("s3cr3t"))
	keys := map[string]any{"RS256": rsaKey.Public(), "ES256": ec.Key.Public()}

	// The token tells what was asked, with each assertion's claims in its place.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		got := []string{r.PostFormValue("grant_type"), id + r.PostFormValue("client_id"), secret}
		for _, name := range []string{"assertion", "client_assertion"} {
			text := r.PostFormValue(name)
			if token, err := jwt.Parse(text, func(t *jwt.Token) (any, error) { return keys[t.Method.Alg()], nil },
				jwt.WithExpirationRequired()); err == nil {
				claims := token.Claims.(jwt.MapClaims)
				text = fmt.Sprint(token.Header["kid"], "/", claims["iss"], "/", claims["aud"])
			}
			if text != "" {
				got = append(got, name+"="+text)
			}
		}
		fmt.Fprintf(w, `{"access_token":%q}`, strings.Join(got, ","))
	}))
	defer server.Close()

	const usual = "client_credentials,mover,"
	for want, pairs := range map[string][]string{
		usual + "a+b/=": {KeyClientSecret, "a+b/="},
		usual + "a%2Bb": {KeyClientSecret, "a+b", KeyURLEncode, "true"},
		usual + ",client_assertion=<nil>/me/idp": {KeyAssertionKey, rsaFile, keyIssuer, "me",
			claimPrefix + "aud", "idp"},
		usual + ",client_assertion=k1/me/[a b]": {KeyAssertionKey, ecFile, keyPassphrase, "s3cr3t", keyAlgorithm, "ES256",
			keyIssuer, "me", KeyAssertionTemplate, save(t, `{"header":{"kid":"k1"},"payload":{"aud":["a","b"]}}`)},
		usual + ",client_assertion=ready": {KeyAssertionFile, save(t, "ready\r\n"), KeyClientSecret, "unused"},
		bearerGrant + ",,,assertion=<nil>/me/<nil>": {KeyAssertionKey, rsaFile, keyIssuer, "me",
			KeyRetriever, "org.apache.kafka.common.security.oauthbearer." + bearerRetriever},
		"given": {KeyJAAS, `M required oauth.access.token="given";`},
	} {
		mechanism, err := oauthSettings(append(pairs, KeyTokenEndpoint, server.URL, KeyClientID, "mover")...).SASL()
		if err != nil {
			t.Errorf("%s: %v", want, err)
		} else if _, sent, err := mechanism.Authenticate(t.Context(), "b:1"); !strings.Contains(string(sent),
			"Bearer "+want+"\x01") {
			t.Errorf("got %q, %v, want %s", sent, err, want)
		}
	}

	for want, pairs := range map[string][]string{
		"to sign it with":      {keyIssuer, "me"},
		"is no key for ES256":  {KeyAssertionKey, rsaFile, keyAlgorithm, "ES256"},
		"use RS256 or ES256":   {KeyAssertionKey, rsaFile, keyAlgorithm, "none"},
		"is wrong or missing":  {KeyAssertionKey, ecFile},
		"a number of seconds":  {KeyAssertionKey, rsaFile, keyLife, "5m"},
		"is not a JSON object": {KeyAssertionKey, rsaFile, KeyAssertionTemplate, save(t, "[]")},
	} {
		_, err := oauthSettings(append(pairs, KeyTokenEndpoint, server.URL)...).SASL()
		wantError(t, err, want)
	}
}

func TestALoginThatWeLackIsNamed(t *testing.T) {
	for want, s := range map[string]Settings{
		"the Java class com.google.GcpLoginCallbackHandler": oauthSettings(KeyLoginHandler,
			"com.google.GcpLoginCallbackHandler"),
		"the Java class a.Retriever": oauthSettings(KeyRetriever, "a.Retriever", KeyTokenEndpoint, "https://i.invalid"),
		"refresh-token grant":        oauthSettings(KeyJAAS, `M required oauth.refresh.token="s3cr3t";`),
		"an unsecured OAuth token":   oauthSettings(KeyJAAS, `M required unsecuredLoginStringClaim_sub="me";`),
		"the Java class a.VaultLoginModule": settings(KeyProtocol, SASLSSL, KeyMechanism, Plain,
			KeyJAAS, `a.VaultLoginModule required path="s3cr3t";`),
	} {
		wantError(t, s.Check(), want+", which is not supported")
	}
}

func TestAnIDTokenStandsInForAnAccessToken(t *testing.T) {
	for answer, want := range map[string]string{
		`{"id_token":"identity","expires_in":60}`:         "identity",
		`{"access_token":" ","id_token":"identity"}`:      "identity",
		`{"access_token":"access","id_token":"identity"}`: "access",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		defer server.Close()
		mechanism, err := oauthSettings(KeyTokenEndpoint, server.URL, KeyClientID, "mover", KeyClientSecret, "s").SASL()
		if err != nil {
			t.Fatal(err)
		}
		_, sent, err := mechanism.Authenticate(t.Context(), "b:1")
		if !strings.Contains(string(sent), "Bearer "+want+"\x01") {
			t.Errorf("%s: got %q, %v", answer, sent, err)
		}
	}
}
