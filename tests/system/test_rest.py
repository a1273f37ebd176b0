"""The REST API, the stream of events, and the metrics."""

import base64
import contextlib
import json
import re
import socket
import subprocess
from urllib.parse import urlsplit

from harness import ONE_NODE, REPOSITORY, UNTIL_GO, eventually, kill, needs_namespaces, needs_root
from network import HEAD_ADDRESS, Network
from shapes import check_shape, schemas
from webclient import DB, SLURM, Web

GPU_NODES = "NodeName=n[1-2] CPUs=4 RealMemory=4000 Gres=gpu:a40:2 Features=fast\nLicenses=tool:2\n"
# Each route that shows something, with its schema in Slurm's document, and the command that says the same.
LISTINGS = {
    f"{SLURM}/jobs/": ("job_info_resp", "squeue -t all"), f"{SLURM}/job/2": ("job_info_resp", "scontrol show job 2"),
    f"{SLURM}/jobs/state/?job_id=2": ("job_info_resp", "squeue -j 2"),
    f"{SLURM}/nodes/": ("nodes_resp", "scontrol show node"),
    f"{SLURM}/node/n2": ("nodes_resp", "scontrol show node n2"),
    f"{SLURM}/partitions/": ("partition_resp", "scontrol show partition"),
    f"{SLURM}/partition/main": ("partition_resp", "scontrol show partition main"),
    f"{SLURM}/reservations/": ("reservation_resp", "scontrol show reservation"),
    f"{SLURM}/reservation/later": ("reservation_resp", "scontrol show reservation later"),
    f"{SLURM}/licenses/": ("licenses_resp", "scontrol show licenses"), f"{SLURM}/shares": ("shares_resp", None),
    f"{SLURM}/ping/": ("ping_array_resp", None), f"{SLURM}/diag/": ("diag_resp", None),
    f"{SLURM}/reconfigure/": ("resp", None), f"{DB}/ping/": ("slurmdbd_ping_resp", None),
    f"{DB}/jobs/?start_time=1": ("slurmdbd_jobs_resp", None), f"{DB}/job/1": ("slurmdbd_jobs_resp", "sacct -j 1"),
    f"{DB}/accounts/": ("accounts_resp", "sacctmgr show account"),
    f"{DB}/account/lab": ("accounts_resp", "sacctmgr show account lab"),
    f"{DB}/users/": ("users_resp", "sacctmgr show user"), f"{DB}/user/root": ("users_resp", "sacctmgr show user root"),
    f"{DB}/associations/?account=lab": ("assocs_resp", "sacctmgr show association account=lab"),
    f"{DB}/qos/": ("slurmdbd_qos_resp", "sacctmgr show qos"),
    f"{DB}/qos/normal": ("slurmdbd_qos_resp", "sacctmgr show qos"),
    f"{DB}/tres/": ("tres_resp", "sacctmgr show tres"), f"{DB}/clusters/": ("clusters_resp", "sacctmgr show cluster")}


def conform(value, schema, where=""):
    """To a schema of Sluice's own document."""
    kinds = {"object": dict, "array": list, "string": str, "integer": int, "number": (int, float), "boolean": bool}
    assert isinstance(value, kinds.get(schema.get("type"), object)), where
    for item in value if isinstance(value, list) else []:
        conform(item, schema.get("items", {}), where + "[]")
    for key in value if isinstance(value, dict) and schema else []:
        conform(value[key], schema["properties"][key], f"{where}.{key}")


def events_in(lines):
    return [json.loads(line[5:]) for line in lines if line.startswith("data:")]


def test_every_listing_has_slurms_shape_and_says_what_the_command_says(cluster):
    cluster.up(GPU_NODES)
    cluster.run("sacctmgr", "-i", "add", "account", "lab")
    cluster.submit("srun true", "--wait", "--gres=gpu:1")
    cluster.submit("true", "--hold")
    cluster.run("scontrol", "create", "reservation", "ReservationName=later", "Users=root", "Nodes=n2",
                "StartTime=now+1day", "Duration=5")
    web = Web(cluster)
    document = web.ask("GET", "/openapi.json", headers={"X-SLURM-USER-TOKEN": ""})["paths"]

    def content(answer):
        text = json.dumps({key: value for key, value in answer.items() if key != "meta" and "last_" not in key})
        return re.sub(r'"last_sched_evaluation": {[^}]*}', "", text)

    for route, (shape, command) in LISTINGS.items():
        answer = check_shape(web.ask("GET", route), f"openapi_{shape}")
        assert command is None or content(answer) == content(json.loads(cluster.run(*command.split(), "--json"))), route
        [path] = [path for path in document if re.fullmatch(re.sub("{.*}", r"\\w+", path), route.partition("?")[0])]
        conform(answer, document[path]["get"]["responses"]["200"]["content"]["application/json"]["schema"], route)
    if schemas():
        ours = document[f"{SLURM}/job/submit"]["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert set(ours["properties"]["job"]["properties"]) <= set(schemas()["v0.0.45_job_desc_msg"]["properties"])

    for route in ("job/9", "node/n9", "partition/none", "reservation/none", "nothing"):
        assert web.send("GET", f"{SLURM}/{route}").status == 404
    assert web.send("PUT", f"{SLURM}/nodes").status == 405
    assert "'wckey' is not supported" in web.send("GET", f"{DB}/jobs?wckey=a").complaint[1]
    assert [job["job_id"] for job in web.ask("GET", f"{DB}/jobs?state=completed&start_time=1")["jobs"]] == [1]


def test_a_job_is_submitted_changed_and_cancelled(cluster):
    cluster.up(GPU_NODES)
    web = Web(cluster)
    body = web.describe(
        'echo "$1 $GREETING $CUDA_VISIBLE_DEVICES"', name="rest", argv=["job.sh", "one"], hold=True, tasks=2, nodes="1",
        environment=["GREETING=hello"], time_limit={"set": True, "number": 7}, memory_per_node=300, constraints="fast",
        tres_per_node="gres/gpu:a40:1", mail_type=["TIME=90%"], requeue=False, standard_output="out.%x",
        contiguous=False, begin_time={"set": False}, kill_warning_signal="USR1", kill_warning_delay=30, licenses="tool")
    job = check_shape(web.ask("POST", f"{SLURM}/job/submit", body), "openapi_job_submit_response")["job_id"]
    changed = web.ask("POST", f"{SLURM}/job/{job}", {"comment": "later", "time_limit": 5})
    check_shape(changed, "openapi_job_post_response")
    shown = cluster.job(job)
    keys = ("Reason", "TimeLimit", "NumTasks", "MinMemoryNode", "Requeue", "Comment", "Licenses")
    assert [shown[key] for key in keys] == [
        "JobHeldUser", "00:05:00", "2", "300M", "0", "later", "tool"]
    web.ask("POST", f"{SLURM}/job/{job}", {"hold": False})
    assert cluster.run("sluice", "wait", job) == f"{job} COMPLETED 0:0\n"
    assert (cluster.work / "out.rest").read_text() == "one hello 0\n"

    signalled = web.submit(f"trap 'exit 9' USR1; {UNTIL_GO}")
    cluster.await_file("started")
    web.ask("DELETE", f"{SLURM}/job/{signalled}?signal=USR1&flags=BATCH_JOB")
    assert cluster.await_end(signalled)["ExitCode"] == "9:0"
    again = check_shape(web.ask("DELETE", f"{SLURM}/job/{signalled}"), "openapi_kill_job_resp")
    assert again["status"][0]["error"]["code"] == 2021
    check_shape(web.ask("GET", f"{SLURM}/job/{signalled}/requeue?Hold=true"), "openapi_job_requeue_resp")

    array = web.submit(array="1-3", hold=True, name="sweep")
    parts = web.ask("POST", f"{SLURM}/job/submit", {"jobs": [web.describe(hold=True)["job"], {"tasks": 2}]})["job_id"]
    web.ask("DELETE", f"{SLURM}/jobs", {"job_name": "sweep"})
    assert cluster.run("squeue", "-h", "-o", "%i", "-S", "i").split() == [str(signalled), f"{parts}+0", f"{parts}+1"]
    assert cluster.attempt("sluice", "wait", array).returncode == 1
    web.ask("POST", f"{SLURM}/node/n2", {"state": ["DRAIN"], "reason": "fan"})
    assert cluster.node_reason("n2") == "fan"


def test_a_bad_request_is_refused_with_the_cause_and_queues_nothing(cluster):
    cluster.up()
    web = Web(cluster)
    for body, status, words in [
            ("{", 400, "cannot be read as JSON"), ("[]", 400, "must be a JSON object"), ("[" * 160, 400, "too deep"),
            ('{"job": [' + "0," * 1_000_000 + "0]}", 400, "too many values"), ({"job": 3}, 400, "must be an object"),
            (web.describe(environment=[]), 400, "environment must be set"),
            (web.describe(tasks="many"), 400, "tasks: "),
            (web.describe(environment=[3]), 400, "list of texts"),
            (web.describe(container="a"), 400, "'container' is not"),
            (web.describe(required_nodes=["/etc/shadow"]), 400, "not a file"),
            (web.describe(user_id="1"), 400, "the caller"),
            (web.describe(current_working_directory="."), 400, "absolute"),
            (web.describe(partition="no"), 400, "partition"),
            ({"job": web.describe()["job"] | {"script": "true"}}, 400, "#!"),
            (web.describe("#" * (5 << 20)), 413, "script")]:
        complaint = web.send("POST", f"{SLURM}/job/submit", body).complaint
        assert complaint[0] == status and words in complaint[1], complaint
    assert web.send("POST", f"{SLURM}/job/submit", headers={"Content-Length": str(80 << 20)}).status == 413
    assert web.send("GET", "/", headers={"X-Long": "x" * 163_840}).status == 431
    assert web.send("DELETE", f"{SLURM}/jobs", {}).complaint == (400, "Invalid request: say which jobs")
    assert web.submit() == 1


@needs_root
def test_an_idempotency_key_gets_its_first_job_even_after_a_crash(cluster):
    cluster.up()

    def submit(key, user=None):
        web = Web(cluster, user)
        return web.ask("POST", f"{SLURM}/job/submit", web.describe(), {"Idempotency-Key": key})["job_id"]

    assert [submit("a"), submit("a"), submit("b"), submit("a", "nobody")] == [1, 1, 2, 3]
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    assert submit("a") == 1


@needs_root
def test_a_token_gives_its_users_rights_and_no_more_until_it_expires(cluster):
    cluster.up()
    root, nobody, brief = Web(cluster), Web(cluster, "nobody"), Web(cluster, "nobody", "lifespan=1")
    theirs = cluster.submit("true", "--hold", user="daemon")
    assert nobody.send("DELETE", f"{SLURM}/job/{theirs}").status == 403
    assert nobody.send("POST", f"{SLURM}/job/{theirs}", {"hold": False}).status == 403
    assert nobody.send("POST", f"{SLURM}/node/n1", {"state": ["DOWN"], "reason": "x"}).status == 403
    assert nobody.send("GET", f"{SLURM}/reconfigure").status == 403
    job = nobody.submit("id -un")
    assert cluster.await_end(job) and cluster.output(job) == "nobody\n"

    def who(web, headers):
        response = web.send("GET", "/dashboard/me", headers=headers)
        return response.json.get("user") or response.status

    head, _, signature = nobody.token.split(".")
    claims = base64.urlsafe_b64encode(b'{"exp":9999999999,"sun":"root"}').decode().rstrip("=")
    unsigned = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    for token in ("", "x", f"{head}.{claims}.{signature}", f"{unsigned}.{claims}.", nobody.token[:-2]):
        assert who(nobody, {"X-SLURM-USER-TOKEN": token}) == 401
    assert who(nobody, {"X-SLURM-USER-TOKEN": "", "Authorization": f"Bearer {nobody.token}"}) == "nobody"
    assert (who(nobody, {"X-SLURM-USER-NAME": "root"}), who(root, {"X-SLURM-USER-NAME": "daemon"})) == (401, "daemon")
    assert cluster.attempt("scontrol", "token", "username=root", user="nobody").returncode == 1
    assert cluster.attempt("scontrol", "token", "lifespan=infinite").returncode == 1
    eventually(lambda: who(brief, {}) == 401)


def test_events_tell_of_each_change_and_of_a_gap(cluster):
    cluster.up()
    with Web(cluster).open("GET", "/sluice/v1/events?job_name=seen") as stream:
        assert stream.headers["Content-Type"] == "text/event-stream"
        cluster.submit("true", "-J", "unseen", "--wait")
        job = cluster.submit("exit 3", "-J", "seen")
        told = []
        while not told or told[-1]["event"] != "ended":
            told += events_in([stream.readline().decode()])
    assert [(each["job_id"], each["event"]) for each in told] == [(job, "submitted"), (job, "started"), (job, "ended")]
    assert (told[-1]["state"], told[-1]["exit_code"]) == ("FAILED", 3)

    follower = cluster.start("sluice", "events", "--json")
    eventually(lambda: re.search(r"REQUEST_JOB_EVENTS.*count:2\b", cluster.run("sdiag")))
    cluster.submit("true", "--hold")
    assert json.loads(follower.stdout.readline())["event"] == "submitted"
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    assert json.loads(follower.stdout.readline())["event"] == "gap"
    follower.kill()
    follower.communicate()


def test_wait_follows_arrays_and_requeued_jobs_across_a_restart(cluster):
    cluster.up()
    done = cluster.submit("true", "--wait")
    requeued = cluster.submit(UNTIL_GO)
    array = cluster.submit(f"{UNTIL_GO}; [ $SLURM_ARRAY_TASK_ID != 4 ]", "--array=1-5")
    everything = cluster.start("sluice", "wait", done, requeued, array)
    one_task = cluster.start("sluice", "wait", f"{array}_2")
    assert everything.stdout.readline() == f"{done} COMPLETED 0:0\n"
    cluster.run("scontrol", "requeuehold", requeued)
    cluster.await_state(requeued, "PENDING", "REQUEUE_HOLD")
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    cluster.go()
    assert one_task.communicate()[0] == f"{array}_2 COMPLETED 0:0\n" and one_task.returncode == 0
    assert everything.poll() is None
    cluster.run("scancel", requeued)
    assert sorted(everything.stdout.read().splitlines()) == [f"{requeued} CANCELLED 0:0"] + [
        f"{array}_{task} {'FAILED 1' if task == 4 else 'COMPLETED 0'}:0" for task in range(1, 6)]
    assert everything.wait() == 1
    missing = cluster.attempt("sluice", "wait", "99")
    assert missing.returncode == 2 and "there is no job 99" in missing.stderr


def test_the_curl_examples_submit_a_job_and_follow_it_to_its_end(cluster):
    cluster.up()
    script = "".join(re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/rest.md").read_text(), re.S))
    printed = cluster.run("bash", "-eo", "pipefail", "-c", script)
    assert events_in(printed.splitlines())[-1]["state"] == "COMPLETED" and cluster.output(1) == "Hello over HTTP\n"


def test_the_metrics_pass_promtool_and_count_what_there_is(cluster):
    cluster.up(GPU_NODES)
    cluster.submit(UNTIL_GO, "--gres=gpu:2", "-w", "n1")
    cluster.submit("true", "--array=1-7", "--hold")
    cluster.submit("true", "--gres=gpu:1", "-w", "n1")
    cluster.await_file("started")
    cluster.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=fan")
    web, anonymous = Web(cluster), {"X-SLURM-USER-TOKEN": ""}
    text = web.send("GET", "/metrics", headers=anonymous).text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    expected = {'jobs{state="running"}': 1, 'jobs{state="waiting"}': 1, 'jobs{state="blocked"}': 7,
                "job_wait_seconds_count": 1, "jobs_submitted_total": 9,
                'partition_jobs{partition="main",state="blocked"}': 7, 'nodes{state="drained"}': 1,
                'gpus{type="a40",state="used"}': 2, 'gpus{type="a40",state="unavailable"}': 2, 'cpus{state="free"}': 3}
    assert {name: float(values["sluice_" + name]) for name in expected} == expected
    assert web.send("GET", "/metrics", headers=anonymous | {"Host": "elsewhere.example"}).status == 401

    rules = REPOSITORY / "conf/prometheus/alerts.yml"
    subprocess.run(["promtool", "check", "rules", rules], check=True, capture_output=True)
    assert {name for name in re.findall(r"sluice_\w+", rules.read_text()) if f"\n{name}" not in text} == set()

    top = cluster.run("sluice", "top")
    assert "1 running, 8 waiting" in top
    assert re.search(r"GPUs, a40 +\[#+x+\] 0 free of 4", top) and top.endswith("\n+d\n")


def test_slow_and_many_clients_are_bounded_and_hold_up_no_one(cluster):
    cluster.up()
    web = Web(cluster)
    place = urlsplit(web.url)
    with contextlib.ExitStack() as held:
        slow = held.enter_context(socket.create_connection((place.hostname, place.port)))
        slow.sendall(b"GET / HTTP/1.1\r\n")
        streams = [held.enter_context(web.open("GET", "/sluice/v1/pulse")) for _ in range(64)]
        assert {stream.status for stream in streams} == {200} and web.send("GET", f"{SLURM}/ping").status == 429
        for _ in range(512):
            last = held.enter_context(socket.create_connection((place.hostname, place.port)))
        assert last.recv(1) == b"" and cluster.output_of("echo well") == "well\n"
        assert slow.recv(1) == b""


@needs_namespaces
def test_it_is_on_loopback_unless_configured_and_speaks_tls_elsewhere(programs, root):
    with contextlib.closing(Network(programs, root, 1)) as network:
        network.start_controller()
        assert network.head.run("sluice", "dashboard", "--url") == "http://127.0.0.1:6820\n"
        assert network.login.attempt("curl", "-s", f"http://{HEAD_ADDRESS}:6820").returncode == 7

        kill(network.daemons["head"].pid)
        network.start_controller(f"HttpAddress={HEAD_ADDRESS}:8443\n")
        web = Web(network.head)
        assert web.url == f"https://{HEAD_ADDRESS}:8443"
        curl = ["curl", "-s", "--cacert", root / "head/run/authority.pem"]
        assert "a token is needed" in network.login.run(*curl, f"{web.url}/metrics")
        assert "sluice_nodes" in network.login.run(*curl, "--oauth2-bearer", web.token, f"{web.url}/metrics")
        assert network.login.attempt("curl", "-s", f"http://{HEAD_ADDRESS}:8443").returncode != 0


def test_it_can_be_turned_off(cluster):
    cluster.up(ONE_NODE + "HttpAddress=none")
    assert "serves no HTTP" in cluster.attempt("sluice", "dashboard").stderr
