package output

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"facerec/internal/kiosk"
)

// giveUpUnacknowledged stops TCP from resending a grant for minutes, and delivering it when the network is back.
func giveUpUnacknowledged(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(kiosk.Freshness.Milliseconds()))
	})
	if errors.Is(err, unix.ENOPROTOOPT) { // Emulators lack the option.
		return nil
	}
	return errors.Join(controlErr, err)
}
