package server

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"facerec/internal/testenv"
)

func TestAnothersCertificateAndKeyAreNeverReplaced(t *testing.T) {
	other := httptest.NewTLSServer(nil)
	other.Close()
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testenv.Must(x509.MarshalPKCS8PrivateKey(other.TLS.Certificates[0].PrivateKey))})
	testenv.Must(0, os.WriteFile(keyFile, key, 0o600))
	if _, err := OwnCertificate(certFile, keyFile, nil); err == nil {
		t.Error("a key without a certificate gave no error")
	}
	testenv.Must(0, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw}), 0o600))
	used := testenv.Must(OwnCertificate(certFile, keyFile, []string{"door.test"}))
	if !used.Leaf.Equal(other.Certificate()) || !bytes.Equal(testenv.Must(os.ReadFile(keyFile)), key) {
		t.Error("the certificate or its key was replaced")
	}
}
