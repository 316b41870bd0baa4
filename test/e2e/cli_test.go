package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBadUsageIsStatus2(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	nobody := fmt.Sprint("127.0.0.1:", freePort(t))
	scheduler := fmt.Sprintf("scheduler --master %s --etcd %[1]s --listen 127.0.0.1:0 ", nobody)
	for line, want := range map[string]string{
		"stauts":                               "status",
		"state":                                "needs a command",
		"state dupm":                           "dupm",
		"state dump":                           "--etcd",
		"status a b":                           "at most 1",
		"status -o yaml":                       "text or json",
		"status --api ftp://x --token t":       "not the URL",
		"status --api " + nobody:               "BERTH_TOKEN",
		"scale db -1":                          "-1 is not a count",
		"scale db many":                        "not a count",
		"scale db 100001":                      "0 to 100000",
		"apply":                                "-f",
		"apply -f missing.yaml":                "missing.yaml",
		"apply a.yaml":                         "-f a.yaml",
		"validate -f a.yaml -f b.yaml":         "give one file",
		"validate -f .":                        "is a directory",
		"validate -f /dev/zero":                "larger than 4 MiB",
		"delete db --timeout soon":             "soon",
		"dev --agents -1":                      "--agents",
		"dev --schedulers 0 -f x":              "needs a scheduler",
		"dev fault kill-agent":                 "1 arg",
		"scheduler":                            "--master",
		scheduler:                              "needs a token",
		scheduler + "--token t --role *":       "not a role",
		scheduler + "--token t --name a/b":     "installation name",
		scheduler + "--token t --etcd-ca none": "--etcd-ca",
	} {
		contains(t, u.expect(2, "", strings.Fields(line)...), want)
	}
	if left, _ := os.ReadDir(u.home); len(left) > 0 {
		t.Errorf("bad usage left %v behind", left)
	}
}

func TestAnInvalidFileAppliesNothing(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1")
	file := writeFile(t, "two.yaml", "name: good\ncommand: sleep 60\n---\nname: bad\ncommand: x\ninstnaces: 2\n")
	for _, command := range []string{"validate", "apply", "dev"} {
		contains(t, d.expect(2, "", command, "-f", file), "two.yaml:6:", `did you mean "instances"`)
	}
	if services := d.status().Services; len(services) > 0 {
		t.Fatalf("applied: %+v", services)
	}
	// What validate prints is a service file too.
	d.apply(d.expect(0, keeper("db", 1), "validate", "-f", "-", "-o", "json"), "--wait")
	contains(t, d.apply(keeper("db", 1)), "unchanged")
	contains(t, d.expect(1, "", "status", "nobody"), `no service, instance or claim "nobody"`)
}

func TestSettingsComeFromFlagsVariablesAndAFile(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "0")
	u := newUser(t)
	config := writeFile(t, "berth.yaml", fmt.Sprintf("api: [%q, %q]\ntoken: %s\noutput: json\netcd-user: x\n",
		fmt.Sprint("127.0.0.1:", freePort(t)), d.info.API, d.info.Token))
	contains(t, u.run("status", "--config", config), `"leader": "`+d.info.API)
	fromFile := u.with("BERTH_CONFIG=" + config)
	contains(t, fromFile.with("BERTH_TOKEN=wrong").expect(1, "", "status"), "token is missing or wrong")
	contains(t, fromFile.with("BERTH_OUTPUT=text").run("status"), "Leader: ")
	contains(t, fromFile.with("BERTH_TOKEN=wrong").run("status", "--token", d.info.Token), `"leader"`)
	contains(t, u.with("BERTH_OUTPUT=xml").expect(2, "", "status"), "BERTH_OUTPUT")
	contains(t, u.expect(2, "", "status", "--config", writeFile(t, "berth.yaml", "tokne: x")), `"tokne" is not a setting`)
	contains(t, u.expect(2, "", "delete", "db", "--config", writeFile(t, "berth.yaml", "purge: true")), `"purge" is not a setting`)
}

func TestTheAPIWantsItsTokenAndHasOneErrorForm(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "0")
	for _, test := range []struct {
		token, request, body string
		status               int
		want                 string
	}{
		{"", "GET /v1/status", "", 401, `{"error":{"code":"unauthorized"`},
		{"wrong", "POST /v1/apply", "{name: a, command: x}", 401, `"unauthorized"`},
		{"", "GET /nothing", "", 401, `"unauthorized"`},
		{d.info.Token, "GET /v1/status", "", 200, `"services":[]`},
		{d.info.Token, "GET /v1/apply", "", 404, `"not_found"`},
		{d.info.Token, "POST /v1/apply?file=a.yaml", "name: a\ninstances: -1", 400, `"problems":[{"file":"a.yaml","line":`},
		{d.info.Token, "POST /v1/apply", strings.Repeat("#", 4<<20+1), 400, "at most 4 MiB"},
		{d.info.Token, "POST /v1/apply", "{name: a, command: x}", 200, `"done":["a: created`},
		{d.info.Token, "POST /v1/delete?target=a&prge=true", "", 400, "prge"},
		{d.info.Token, "POST /v1/delete?target=a&purge=maybe", "", 400, "true or false"},
		{d.info.Token, "POST /v1/scale?target=a&instances=-1", "", 400, "not a count"},
		{d.info.Token, "POST /v1/scale?target=b&instances=1", "", 404, `"not_found"`},
		{d.info.Token, "POST /v1/undelete?target=a", "", 409, `"conflict"`},
		{d.info.Token, "GET /v1/events?target=a-0", "", 200, `"phase":"Init"`},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, d.info.API+path, strings.NewReader(test.body))
		must(t, err)
		req.Header.Set("Authorization", "Bearer "+test.token)
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		must(t, resp.Body.Close())
		if resp.StatusCode != test.status || !strings.Contains(string(body), test.want) {
			t.Errorf("%s: %d %s, want %d with %s", test.request, resp.StatusCode, body, test.status, test.want)
		}
	}
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "0")
	out := d.expect(2, "", "validate", "-f", "\x1b[2Jx") + d.expect(1, "", "delete", "\x1b]0;x\a") + d.expect(2, "", "--\x1b[2J")
	if strings.ContainsAny(out, "\x1b\a") {
		t.Fatalf("control characters in %q", out)
	}
}

// onTerminal runs a command until it asks, and returns it with its keyboard.
func (u *user) onTerminal(args ...string) (*process, func(line string)) {
	t := u.t
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	defer func() { _ = terminal.Close() }()

	cmd := u.command(context.Background(), args...)
	cmd.Stdin = terminal
	p := startProcess(t, cmd)
	eventually(t, func() error { return lacks(p.output(), "destroyed for good", "Go ahead?") })
	return p, func(line string) {
		_, err := keyboard.WriteString(line + "\n")
		must(t, err)
	}
}

func (u *user) answer(line string, args ...string) int {
	p, enter := u.onTerminal(args...)
	enter(line)
	return p.wait()
}

func TestAYesCoversOnlyWhatWasAsked(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1")
	d.apply(keeper("db", 2), "--wait")
	d.run("scale", "db", "1", "--wait")
	before := d.instances("db")
	purge, enter := d.onTerminal("purge", "db")
	d.run("scale", "db", "0", "--wait")
	enter("y")
	eventually(t, func() error { return lacks(purge.output(), "changed while you were asked", "data of db-0") })
	enter("n")
	if status := purge.wait(); status != 1 {
		t.Fatalf("status %d", status)
	}
	d.run("scale", "db", "2", "--wait")
	samePlaces(t, before, d.instances("db"))
}

func TestAPurgeAsksOnATerminal(t *testing.T) {
	t.Parallel()
	d := startDev(t, "--agents", "1")
	d.apply(keeper("db", 1), "--wait")
	before := d.instances("db")
	for _, line := range []string{"", "no"} {
		if status := d.answer(line, "delete", "db", "--purge"); status != 1 {
			t.Fatalf("answering %q gave status %d", line, status)
		}
	}
	undisturbed(t, before, d.instances("db"))
	if status := d.answer("Y", "delete", "db", "--purge", "--wait"); status != 0 {
		t.Fatalf("agreeing gave status %d", status)
	}
	d.checkNothingReserved()
}
