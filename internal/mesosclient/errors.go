package mesosclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

var (
	// ErrFrameworkRemoved means that the master has torn the framework down or
	// let its failover timeout pass, and no longer takes its ID.
	ErrFrameworkRemoved = errors.New("the framework has been removed")
	// ErrFailedOver means that another scheduler subscribed with the same ID.
	ErrFailedOver = errors.New("another scheduler took over the framework")
	// ErrSilent means that the master missed several heartbeats.
	ErrSilent = errors.New("the master stopped sending heartbeats")
	// ErrClosed means that Close ended the subscription.
	ErrClosed = errors.New("the subscription is closed")
)

// Refused is a master's answer that asking again will not change.
type Refused struct {
	// Status is the HTTP status; 200 for an ERROR event in place of SUBSCRIBED.
	Status int
	// Message is the reason, in the master's words if it gave any.
	Message string
}

func (r *Refused) Error() string {
	if r.Status == http.StatusOK {
		return "refused by Mesos: " + r.Message
	}
	return fmt.Sprintf("refused by Mesos (%d %s): %s", r.Status, http.StatusText(r.Status), r.Message)
}

// Unwrap returns ErrFrameworkRemoved or ErrFailedOver if the message is one.
func (r *Refused) Unwrap() error { return knownError(r.Message) }

// knownError identifies an ERROR event, which has no code, by its text.
func knownError(message string) error {
	switch {
	case strings.Contains(message, "Framework has been removed"):
		return ErrFrameworkRemoved
	case strings.Contains(message, "Framework failed over"):
		return ErrFailedOver
	}
	return nil
}

// StatusError is any other answer that is not a success.
type StatusError struct {
	Status  int
	Message string // the master's text, which may be empty
}

func (e *StatusError) Error() string {
	status := fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status))
	if e.Message == "" {
		return status
	}
	return status + ": " + e.Message
}

// maxErrorText keeps a proxy's error page from flooding the log.
const maxErrorText = 2048

func statusError(resp *http.Response) *StatusError {
	// The status is the answer, so a text that breaks off is no error.
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorText))
	message := strings.Join(strings.Fields(strings.ToValidUTF8(string(text), "?")), " ")
	return &StatusError{Status: resp.StatusCode, Message: message}
}

// refused supplies the words that Mesos leaves out of a 401 or 403.
func (c *Client) refused(resp *http.Response) *Refused {
	r := &Refused{Status: resp.StatusCode, Message: statusError(resp).Message}
	switch {
	case r.Status == http.StatusUnauthorized && c.cfg.Secret == "":
		r.Message = "the master wants a principal and secret, and none is configured"
	case r.Status == http.StatusUnauthorized:
		r.Message = fmt.Sprintf("the master does not accept principal %q with this secret", c.cfg.Principal)
		if strings.Contains(c.cfg.Secret, ":") {
			r.Message += "; Mesos's basic authenticator refuses every secret that has a colon"
		}
	case r.Status == http.StatusForbidden && r.Message == "":
		r.Message = fmt.Sprintf("the master's ACLs do not allow this to principal %q", c.cfg.Principal)
	case r.Message == "":
		r.Message = "the master gave no reason"
	}
	return r
}

// timeoutError is a context.DeadlineExceeded that says how long was waited.
type timeoutError time.Duration

func (e timeoutError) Error() string { return "no answer within " + time.Duration(e).String() }
func (e timeoutError) Unwrap() error { return context.DeadlineExceeded }
