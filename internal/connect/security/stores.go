package security

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	keystore "github.com/pavlo-v-chernykh/keystore-go/v4"
	pkcs12 "software.sslmate.com/src/go-pkcs12"

	"kafka/internal/lists"
)

const (
	maxStoreBytes = 16 << 20
	systemRoots   = "probe" // librdkafka's word for the system's authorities
)

var (
	jksMagic   = []byte{0xfe, 0xed, 0xfe, 0xed}
	jceksMagic = []byte{0xce, 0xce, 0xce, 0xce}

	errStorePassword = errors.New("the store's password is wrong or missing")
	errKeyPassword   = errors.New("the key's password (" + KeyKeyPassword + ") is wrong or missing")
)

// store is what a JKS, PKCS12 or PEM file holds.
type store struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

// storeAccess says how to open a store. A truststore's keys stay locked.
type storeAccess struct {
	password, keyPassword string
	withKeys              bool
}

// roots returns the trusted authorities, or nil for the system's.
func (s Settings) roots() (*x509.CertPool, error) {
	trusted, err := s.trusted()
	if len(trusted) == 0 {
		return nil, err
	}
	return poolOf(trusted), nil
}

// Authorities returns the certificates in a file, or in a text that is PEM itself.
func Authorities(fileOrPEM string) (*x509.CertPool, error) {
	if strings.Contains(fileOrPEM, "-----BEGIN") {
		return Settings{KeyTrustedPEM: {Value: fileOrPEM}}.roots()
	}
	return Settings{KeyCAFile: {Value: fileOrPEM}}.roots()
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

func (s Settings) trusted() ([]*x509.Certificate, error) {
	access := storeAccess{password: s.Get(KeyTruststorePassword)}
	held, named, err := s.openAll(access, KeyTruststore, KeyTrustedPEM, KeyCAFile)
	if err == nil && named != "" && len(held.certificates) == 0 {
		err = fmt.Errorf("%s holds no certificate", named)
	}
	return held.certificates, err
}

// identities returns each private key with its certificate chain.
func (s Settings) identities() ([]tls.Certificate, error) {
	password := s.Get(KeyKeystorePassword)
	access := storeAccess{password, cmp.Or(s.Get(KeyKeyPassword), password), true}
	held, named, err := s.openAll(access, KeyKeystore, KeyKeyPEM, KeyChainPEM, KeyKeyFile, KeyCertificateFile)
	if err != nil || named == "" {
		return nil, err
	}
	if len(held.keys) == 0 {
		return nil, fmt.Errorf("no private key in %s", named)
	}
	var identities []tls.Certificate
	for _, key := range held.keys {
		if identity, ok := pair(key, held.certificates); ok {
			identities = append(identities, identity)
		}
	}
	if len(identities) == 0 {
		return nil, fmt.Errorf("no certificate matches the private key in %s", named)
	}
	return identities, nil
}

// pair finds a key's certificate and follows its issuers, since stores keep them in any order.
func pair(key crypto.PrivateKey, certificates []*x509.Certificate) (tls.Certificate, bool) {
	identity := tls.Certificate{PrivateKey: key}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return identity, false
	}
	public, ok := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	if !ok {
		return identity, false
	}
	named := func(subject []byte) func(*x509.Certificate) bool {
		return func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, subject) }
	}
	rest := slices.Clone(certificates)
	next := slices.IndexFunc(rest, func(c *x509.Certificate) bool { return public.Equal(c.PublicKey) })
	for next >= 0 {
		link := rest[next]
		identity.Leaf = cmp.Or(identity.Leaf, link)
		identity.Certificate = append(identity.Certificate, link.Raw)
		rest = slices.DeleteFunc(rest, named(link.RawSubject))
		next = slices.IndexFunc(rest, named(link.RawIssuer))
	}
	return identity, identity.Leaf != nil
}

// openAll merges the stores that the keys give, and names those that were set.
func (s Settings) openAll(access storeAccess, keys ...string) (all store, named string, err error) {
	var names []string
	for _, key := range keys {
		value := s.Get(key)
		if value == "" || value == systemRoots {
			continue
		}
		var held store
		if slices.Contains(FileKeys, key) {
			held, err = openPath(value, access)
		} else {
			held, err = parsePEM([]byte(value), access)
		}
		if err != nil {
			return store{}, "", fmt.Errorf("%s: %w", s.describe(key), err)
		}
		all.add(held)
		names = append(names, s.describe(key))
	}
	return all, strings.Join(names, " and "), nil
}

func (s *store) add(other store) {
	s.certificates = append(s.certificates, other.certificates...)
	s.keys = append(s.keys, other.keys...)
}

// openPath goes by a file's content, as Java does: many a "JKS" store is PKCS12.
func openPath(path string, access storeAccess) (held store, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && !access.withKeys {
		return openDirectory(path)
	}
	data, err := readFile(path)
	switch {
	case err != nil:
		return store{}, err
	case bytes.HasPrefix(data, jksMagic):
		held, err = parseJKS(data, access)
	case bytes.HasPrefix(data, jceksMagic):
		err = errors.New("JCEKS stores are not supported; " +
			"convert it with keytool -importkeystore -deststoretype PKCS12")
	case bytes.Contains(data, []byte("-----BEGIN ")):
		held, err = parsePEM(data, access)
	default:
		held, err = parsePKCS12(data, access)
	}
	if err != nil {
		return store{}, fmt.Errorf("%s: %w", path, err)
	}
	return held, nil
}

// openDirectory reads a directory of PEM certificates, passing over whatever else lies there.
func openDirectory(path string) (all store, err error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		data, _ := readFile(filepath.Join(path, entry.Name()))
		held, _ := parsePEM(data, storeAccess{})
		all.add(held)
	}
	return all, err
}

func parseJKS(data []byte, access storeAccess) (store, error) {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := jks.Load(bytes.NewReader(data), latin1(access.password)); err != nil {
		// The password only seals a JKS store, so Java reads one without it.
		if !strings.Contains(err.Error(), "invalid digest") {
			return store{}, fmt.Errorf("the JKS store is damaged: %w", err)
		} else if access.password != "" {
			return store{}, errStorePassword
		}
	}
	var held store
	for _, alias := range jks.Aliases() {
		chain, _ := jks.GetPrivateKeyEntryCertificateChain(alias)
		if entry, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, entry.Certificate)
		} else if access.withKeys {
			entry, err := jks.GetPrivateKeyEntry(alias, latin1(access.keyPassword))
			if err != nil {
				return store{}, errKeyPassword
			}
			key, err := parseKey(entry.PrivateKey)
			if err != nil {
				return store{}, err
			}
			held.keys = append(held.keys, key)
		} else {
			chain = chain[:min(1, len(chain))] // of a key's chain, Java trusts the first alone
		}
		for _, link := range chain {
			// A copy of the JVM's cacerts holds relics that Go cannot parse; they must not spoil the rest.
			if certificate, err := x509.ParseCertificate(link.Content); err == nil {
				held.certificates = append(held.certificates, certificate)
			}
		}
	}
	return held, nil
}

// latin1 gives the JKS library one byte for each of Java's characters.
func latin1(password string) []byte {
	return lists.Map([]rune(password), func(r rune) byte { return byte(r) })
}

func parsePKCS12(data []byte, access storeAccess) (store, error) {
	if trusted, err := pkcs12.DecodeTrustStore(data, access.password); err == nil {
		return store{certificates: trusted}, nil
	}
	key, leaf, others, err := pkcs12.DecodeChain(data, access.password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return store{}, errStorePassword
	case err != nil && strings.Contains(err.Error(), "error reading P12 data"):
		return store{}, errors.New("not a JKS, PKCS12 or PEM file")
	case err != nil:
		return store{}, fmt.Errorf("a PKCS12 store must hold one key, "+
			"or only certificates that keytool imported: %w", err)
	}
	return store{append([]*x509.Certificate{leaf}, others...), []crypto.PrivateKey{key}}, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; try sudo", err)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxStoreBytes+1))
	if len(data) > maxStoreBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxStoreBytes>>20)
	}
	return data, err
}
