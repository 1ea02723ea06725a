package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"facerec/internal/atomicfile"
)

// MakeKey writes a new API key to path, unless there is a file already.
func MakeKey(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Lower case is easier to type on a phone. It keeps all 128 bits.
	return atomicfile.WriteBytes(path, 0o600, []byte(strings.ToLower(rand.Text())+"\n"))
}

const (
	// certificateLife is within the 825 days that Apple's systems accept.
	certificateLife = 820 * 24 * time.Hour
	renewalLead     = 90 * 24 * time.Hour
)

// OwnCertificate returns the self-signed certificate that is kept in two files. It makes a new one
// where that is missing, is about to expire, or lacks one of the needed host names or addresses.
// A certificate that it did not make is never replaced.
func OwnCertificate(certFile, keyFile string, needed []string) (tls.Certificate, error) {
	kept, err := tls.LoadX509KeyPair(certFile, keyFile)
	if errors.Is(err, fs.ErrPermission) {
		return kept, err
	}
	if !replaceable(certFile, keyFile) {
		if err != nil {
			err = fmt.Errorf("%s and %s are not facerec's own, and make no pair: %w", certFile, keyFile, err)
		}
		return kept, err
	}
	if err == nil && time.Until(kept.Leaf.NotAfter) > renewalLead &&
		!slices.ContainsFunc(needed, func(host string) bool { return kept.Leaf.VerifyHostname(host) != nil }) {
		return kept, nil
	}
	certPEM, keyPEM, err := selfSigned(append(ownNames(), needed...))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(keyFile), 0o700)
	}
	if err == nil { // The certificate goes first, so that a crash leaves no key that seems another's.
		err = atomicfile.WriteBytes(certFile, 0o644, certPEM)
	}
	if err == nil {
		err = atomicfile.WriteBytes(keyFile, 0o600, keyPEM)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certPEM, keyPEM)
}

// ownSubject marks the certificates that are made here.
const ownSubject = "facerec"

// replaceable reports whether the files are missing or were made here. Other programs use their names too.
func replaceable(certFile, keyFile string) bool {
	text, err := os.ReadFile(certFile)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(keyFile)
		return errors.Is(err, fs.ErrNotExist)
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return false
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	return err == nil && leaf.Subject.CommonName == ownSubject && leaf.Issuer.CommonName == ownSubject
}

// ownNames returns the names and addresses by which this machine is likely to be reached.
func ownNames() []string {
	names := []string{"localhost", "127.0.0.1", "::1"}
	if host, err := os.Hostname(); err == nil && !strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
		short, _, _ := strings.Cut(host, ".")
		names = append(names, host, short+".local")
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			names = append(names, network.IP.String())
		}
	}
	return names
}

func selfSigned(hosts []string) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	start := time.Now().Add(-24 * time.Hour)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: ownSubject}, NotBefore: start, NotAfter: start.Add(certificateLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), err
}
