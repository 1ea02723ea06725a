package store

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"facerec/internal/atomicfile"
)

const (
	minKeyFile = 32
	maxKeyFile = 4096
)

// DefaultKeyFile is where a gallery's key lies unless Options.KeyFile names another place.
func DefaultKeyFile(gallery string) string { return resolve(gallery) + ".key" }

// resolve follows symbolic links, so that every name of a gallery leads to one key.
func resolve(path string) string {
	for range 16 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, _ := filepath.EvalSymlinks(filepath.Dir(path))
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

// readKey accepts any secret that is long enough. Around text it ignores what editors add.
func readKey(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	secret, err := io.ReadAll(io.LimitReader(file, maxKeyFile+1))
	if err != nil {
		return nil, err
	}
	if utf8.Valid(secret) {
		secret = bytes.TrimSpace(bytes.TrimPrefix(secret, []byte("\ufeff")))
	}
	if len(secret) < minKeyFile || len(secret) > maxKeyFile {
		return nil, failure(ErrKey, "restore the key file; for a new gallery, name a file that does not exist yet",
			"%s is not a key: one has %d to %d bytes", path, minKeyFile, maxKeyFile)
	}
	return secret, nil
}

// readOrMakeKey is only for a gallery that does not exist yet.
func readOrMakeKey(path string) ([]byte, error) {
	if secret, err := readKey(path); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	random := make([]byte, 32)
	_, _ = rand.Read(random)
	secret := hex.AppendEncode(nil, random)
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return secret, atomicfile.WriteBytes(path, 0o600, append(secret, '\n'))
}

// derive makes a gallery's own cipher from a secret that other galleries may share.
func derive(secret []byte, salt [16]byte) (aead cipher.AEAD, check [8]byte, err error) {
	material, err := hkdf.Key(sha256.New, secret, salt[:], "facerec gallery 1", 32+len(check))
	if err != nil {
		return nil, check, err
	}
	block, err := aes.NewCipher(material[:32])
	if err != nil {
		return nil, check, err
	}
	aead, err = cipher.NewGCMWithRandomNonce(block)
	return aead, [8]byte(material[32:]), err
}

// unlock returns the cipher of an existing gallery.
func (g *Gallery) unlock(h header) (cipher.AEAD, error) {
	const advice = "put the gallery's own key there, or name it with --key-file; without it, only an export brings the people back"
	secret, err := readKey(g.options.KeyFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, failure(ErrKey, advice, "%s is encrypted, and its key %s is missing", g.path, g.options.KeyFile)
	case errors.Is(err, ErrKey):
		return nil, err
	case err != nil:
		return nil, failure(ErrKey, "run as the user who owns the gallery", "cannot read the gallery's key: %w", err)
	}
	aead, check, err := derive(secret, h.salt)
	if err == nil && check != h.keyCheck {
		err = failure(ErrKey, advice, "%s is not the key of %s", g.options.KeyFile, g.path)
	}
	return aead, err
}
