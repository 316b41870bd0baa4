package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// certificates are the files of an authority, and of one certificate for servers and clients on loopback.
type certificates struct{ ca, cert, key string }

func newCertificates(t testing.TB) *certificates {
	t.Helper()
	write := func(kind string, der []byte, err error) string {
		must(t, err)
		return writeFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
		return key
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "loopback"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	signer, key := newKey(), newKey()

	var c certificates
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	c.ca = write("CERTIFICATE", der, err)
	der, err = x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), signer)
	c.cert = write("CERTIFICATE", der, err)
	der, err = x509.MarshalECPrivateKey(key)
	c.key = write("EC PRIVATE KEY", der, err)
	return &c
}
