package private

import (
	"os"
	"strings"
	"unsafe"
)

// HideArguments takes URLs with passwords out of the process list, and leaves os.Args as it was.
// Call it before anything else has read or replaced os.Args.
func HideArguments() {
	for i, argument := range os.Args {
		before, _, isURL := strings.Cut(argument, "://")
		if !isURL || !HasPassword(argument) {
			continue
		}
		// The runtime does not copy arguments: these are the bytes that the kernel shows.
		os.Args[i] = strings.Clone(argument)
		shown := unsafe.Slice(unsafe.StringData(argument), len(argument))
		for j := len(before) + len("://"); j < len(shown); j++ {
			shown[j] = '*'
		}
	}
}
