package devmesos

import (
	"os/exec"
	"sync"
	"testing"
)

func TestAForkDoesNotKeepAProbedPort(t *testing.T) {
	port, err := freePort()
	if err != nil {
		t.Fatal(err)
	}
	var forks sync.WaitGroup
	for range 4 {
		forks.Go(func() {
			for range 50 {
				_ = exec.Command("true").Run()
			}
		})
	}
	done := make(chan struct{})
	go func() { forks.Wait(); close(done) }()
	for {
		select {
		case <-done:
			return
		default:
		}
		if err := tryPort(port); err != nil {
			<-done
			t.Fatal(err)
		}
	}
}
