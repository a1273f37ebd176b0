"""--json on Slurm's commands."""

import json
import os
import pwd
import re

import pytest
from harness import UNTIL_GO, kill, needs_root
from shapes import check_shape

USER = pwd.getpwuid(os.getuid()).pw_name
SITE = """
ClusterName=campus
AccountingStorageTRES=gres/gpu
Licenses=matlab:4
NodeName=n1 Sockets=2 CoresPerSocket=2 RealMemory=4000 MemSpecLimit=100 Gres=gpu:2 Features=fast,new
NodeName=n[2-3] CPUs=2 RealMemory=2000 Weight=5
NodeName=n4 CPUs=3 RealMemory=3000 Weight=5
PartitionName=small Nodes=n[2-4] MaxTime=60 DefaultTime=10 MaxNodes=2 MaxCPUsPerNode=2 OverSubscribe=FORCE:2 Hidden=YES
"""
SCHEMAS = {"jobs": "job_info_resp", "nodes": "nodes_resp", "partitions": "partition_resp", "licenses": "licenses_resp",
           "reservations": "reservation_resp", "pings": "ping_array_resp", "accounts": "accounts_resp",
           "users": "users_resp", "associations": "assocs_resp", "qos": "slurmdbd_qos_resp", "TRES": "tres_resp",
           "clusters": "clusters_resp", "shares": "shares_resp"}
UNSET = {"set": False, "infinite": False, "number": 0}
INFINITE = {"set": False, "infinite": True, "number": 0}


def number(value):
    return {"set": True, "infinite": False, "number": value}


def without_repeats(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def document(text, member, program=""):
    read = json.loads(text, object_pairs_hook=without_repeats)
    if member in SCHEMAS:
        check_shape(read, "openapi_" + ("slurmdbd_jobs_resp" if program == "sacct" else SCHEMAS[member]))
    return read


def listed(site, member, *command, **options):
    read = document(site.run(*command, "--json", **options), member, command[0])
    assert (read["errors"], read["warnings"], read["meta"]["slurm"]["cluster"]) == ([], [], "campus")
    return read[member]


def at(item, paths):
    values = []
    for path in paths.split():
        values.append(item)
        for key in path.split("."):
            values[-1] = values[-1][key]
    return values


def counts(tres):
    return {f"{each['type']}/{each['name']}".rstrip("/"): (each["id"], each["count"]) for each in tres}


@pytest.fixture
def site(cluster):
    cluster.up(SITE)
    return cluster


def test_the_queue(site):
    site.submit(f"srun -n1 -J inner sh -c '{UNTIL_GO}'", "-w", "n1", "-c3", "--gres=gpu:1", "-L", "matlab:2", "-t5",
                "--mail-type=END,TIME_LIMIT_90", "-e", "%x.err", "-J", "fit")
    site.await_file("started")
    site.submit("true", "--array=3-6%2", "--begin=now+1hour", "-p", "main,small", "--exclusive", "--nice=7")
    site.run("sbatch", "--hold", "--wrap", "true", "-n1", ":", "-n2")
    running, array, *components = sorted(listed(site, "jobs", "squeue", "--all"), key=lambda job: job["job_id"])

    assert at(running, "job_id job_state nodes gres_detail licenses_allocated mail_type memory_per_cpu") == [
        1, ["RUNNING"], "n1", ["gpu:1(IDX:0)"], "matlab:2", ["END", "TIME=90%"], number(200)]
    assert at(running, "standard_error stderr_expanded standard_output") == [
        f"{site.work}/{name}" for name in ("%x.err", "fit.err", "slurm-%j.out")]
    assert running["end_time"]["number"] - running["start_time"]["number"] == 300
    [node] = running["job_resources"]["nodes"]["allocation"]
    assert at(node, "name cpus.count memory.allocated") == ["n1", 3, 600]
    held = [[core["status"] == ["ALLOCATED"] for core in socket["cores"]] for socket in node["sockets"]]
    assert sorted(map(sorted, held)) == [[False, True], [True, True]]

    assert at(array, "array_job_id array_task_id array_task_string array_max_tasks state_reason shared nice") == [
        number(2), UNSET, "3-6%2", number(2), "BeginTime", ["none"], 7]
    assert at(array, "job_resources batch_host tres_alloc_str comment billable_tres") == [{}, "", "", "", UNSET]
    assert [at(job, "het_job_id het_job_offset het_job_id_set hold") for job in components] == [
        [number(3), number(offset), "3-4", True] for offset in (0, 1)]
    assert [at(job, "array_task_id array_task_string") for job in listed(site, "jobs", "squeue", "-r", "-j2")] == [
        [number(task), ""] for task in (3, 4, 5, 6)]

    assert [job["job_id"] for job in listed(site, "jobs", "squeue", "-tR", "-o", "%j", "-l", "-M", "campus")] == [1]
    assert listed(site, "jobs", "scontrol", "show", "job", "3+1")[0]["job_id"] == 4
    steps = [check_shape(step, "step") for step in listed(site, "steps", "squeue", "-s")]
    assert [at(step, "step.id step.name state exit_code.status") for step in steps] == [
        ["1.batch", "batch", ["RUNNING"], ["PENDING"]], ["1.0", "inner", ["RUNNING"], ["PENDING"]]]
    assert [step["step"]["id"] for step in listed(site, "steps", "scontrol", "show", "step", "1.0")] == ["1.0"]


def test_a_job_that_is_being_ended_has_the_state_that_it_will_end_in(cluster):
    cluster.up(SITE + "KillWait=600\n")
    cluster.submit(f"trap '' TERM; {UNTIL_GO}")
    cluster.await_file("started")
    cluster.run("scancel", 1)
    assert listed(cluster, "jobs", "squeue")[0]["job_state"] == ["CANCELLED", "COMPLETING"]
    cluster.go()


def test_any_bytes_in_a_name_give_valid_json(site):
    site.submit("true", "--hold", "-J", os.fsdecode(b'caf\xe9 "\\\x1b[2J\n'), "--comment", "(null) 日本")
    for command in ("squeue",), ("sacct", "-j1"):
        assert listed(site, "jobs", *command)[0]["name"] == 'caf\ufffd "\\\x1b[2J\n'
    assert listed(site, "jobs", "squeue")[0]["comment"] == "(null) 日本"


def test_the_history(site):
    work = "seq 10000000 | md5sum"  # CPU time may be counted in ticks, which a brief job can slip between.
    site.await_end(site.submit(f"{work}; srun -n2 true; kill -TERM $$", "-w", "n1", "-n2", "--gres=gpu:2",
                               "--mem=1536M"))
    site.submit("true", "--array=1-2", "--hold")
    site.run("scancel", "2_1")
    [ran] = listed(site, "jobs", "sacct", "-j1")
    assert at(ran, "state.current exit_code.status exit_code.signal.name exit_code.return_code time.limit script") == [
        ["FAILED"], ["SIGNALED"], "TERM", UNSET, INFINITE, ""]
    assert counts(ran["tres"]["allocated"]) == {
        "cpu": (1, 2), "mem": (2, 1536), "node": (4, 1), "billing": (5, 2), "gres/gpu": (1001, 2)}
    assert at(ran, "association.user association.cluster required.CPUs stdout_expanded") == [
        USER, "campus", 2, f"{site.work}/slurm-1.out"]
    batch, step = ran["steps"]
    assert at(step, "step.id tasks.count nodes.list exit_code.status") == ["1.0", 2, ["n1"], ["SUCCESS"]]
    peak = site.run("sacct", "-nP", "--noconvert", "-j1.batch", "-oMaxRSS")
    assert -(-counts(batch["tres"]["requested"]["max"])["mem"][1] // 1024) == int(peak.rstrip("K\n"))
    total, user, system = (cpu["seconds"] * 10**6 + cpu["microseconds"] for cpu in at(ran["time"], "total user system"))
    assert total == user + system > 0

    assert [at(job, "array.task_id state.current kill_request_user hold time.start")
            for job in listed(site, "jobs", "sacct", "-j2", "--array")] == [
        [number(1), ["CANCELLED"], USER, False, 0], [number(2), ["PENDING"], "", True, 0]]
    assert listed(site, "jobs", "sacct", "-j1", "-X")[0]["steps"] == []
    assert [step["step"]["id"] for step in listed(site, "jobs", "sacct", "-j1.0")[0]["steps"]] == ["1.0"]
    assert "kill -TERM $$" in listed(site, "jobs", "sacct", "-j1", "-B")[0]["script"]
    assert listed(site, "jobs", "sacct", "--name=other") == []


def test_the_cluster(site):
    site.run("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=fan")
    first, drained = listed(site, "nodes", "scontrol", "show", "node", "n[1,3]")
    assert at(first, "name state features sockets cores specialized_memory gres reason partitions") == [
        "n1", ["IDLE"], ["fast", "new"], 2, 2, 100, "gpu:2", "", ["main"]]
    assert at(drained, "state reason reason_set_by_user") == [["IDLE", "DRAIN"], "fan", USER]

    main, small = listed(site, "partitions", "scontrol", "-a", "show", "partitions")
    assert at(main, "flags maximums.time maximums.nodes defaults.time accounts.allowed qos.assigned") == [
        ["DEFAULT"], INFINITE, INFINITE, UNSET, "", ""]
    assert at(small, "flags nodes.configured cpus.total maximums.time maximums.nodes maximums.oversubscribe") == [
        ["HIDDEN"], "n[2-4]", 7, number(60), number(2), {"jobs": 2, "flags": ["force"]}]

    groups = {tuple(group["nodes"]["nodes"]): group for group in listed(site, "sinfo", "sinfo", "-p", "small", "-o%P")}
    assert groups.keys() == {("n2", "n4"), ("n3",)}
    assert check_shape(groups["n3", ]["partition"], "partition_info") == small
    idle, draining = groups["n2", "n4"], groups["n3", ]
    assert at(idle, "cpus.minimum cpus.maximum cpus.idle memory.maximum nodes.idle cpus.per_node.max") == [
        2, 3, 5, 3000, 2, number(2)]
    assert at(draining, "node.state reason.description cpus.other gres.total") == [["IDLE", "DRAIN"], "fan", 2, ""]
    assert len(listed(site, "sinfo", "sinfo", "-p", "small", "--exact")) == 3
    assert [group["nodes"]["nodes"] for group in listed(site, "sinfo", "sinfo", "-R", "-p", "main")] == [["n3"]]

    site.run("scontrol", "create", "reservation", "ReservationName=class", "StartTime=now", "Duration=60", "Nodes=n2",
             f"Users={USER}", "Flags=DAILY", "Licenses=matlab:1")
    [reservation] = listed(site, "reservations", "scontrol", "show", "reservation", "class")
    assert at(reservation, "node_list core_count users flags") == [
        "n2", 2, USER, ["DAILY", "SPEC_NODES", "REOCCURRING"]]
    assert reservation["end_time"]["number"] - reservation["start_time"]["number"] == 3600
    assert listed(site, "reservations", "sinfo", "-T") == [reservation]
    assert at(listed(site, "licenses", "scontrol", "show", "licenses")[0], "LicenseName Total Reserved") == [
        "matlab", 4, 1]


@needs_root
def test_a_hidden_partition_and_its_jobs_are_left_out_as_in_the_text(site):
    site.submit("true", "--hold", "-p", "small")
    assert listed(site, "jobs", "squeue", user="nobody") == []
    assert len(listed(site, "jobs", "squeue", "--all", user="nobody")) == 1
    assert {group["partition"]["name"] for group in listed(site, "sinfo", "sinfo", user="nobody")} == {"main"}
    assert [each["name"] for each in listed(site, "partitions", "scontrol", "show", "part", user="nobody")] == ["main"]


def test_accounts_users_and_qos(site):
    for change in ("add qos long Priority=9 Flags=DenyOnLimit,NoDecay MaxWall=2:00:00 MaxJobsPU=3 MaxSubmitPU=4 "
                   "MaxTRESPU=gres/gpu=2,mem=2G UsageFactor=0.125 Preempt=normal PreemptMode=requeue GraceTime=90",
                   "add account science Description=labs Organization=uni GrpTRESMins=cpu=600 MaxJobs=5",
                   "add account physics Parent=science Fairshare=3 QOS=long,normal DefaultQOS=long GrpJobs=6",
                   "add user ada Account=physics,science DefaultAccount=physics AdminLevel=Operator MaxSubmit=7",
                   "add coordinator Account=science Names=ada"):
        site.run("sacctmgr", "-i", *change.split())

    def show(member, *words):
        return listed(site, member, "sacctmgr", "show", *words)

    [qos] = show("qos", "qos", "long")
    assert at(qos, "priority flags usage_factor usage_threshold preempt.list preempt.mode limits.grace_time") == [
        number(9), ["DENY_LIMIT", "NO_DECAY"], number(0.125), INFINITE, ["normal"], ["REQUEUE"], 90]
    assert at(qos["limits"]["max"], "wall_clock.per.job jobs.active_jobs.per.user jobs.per.user jobs.per.account") == [
        number(120), number(3), number(4), INFINITE]
    assert counts(qos["limits"]["max"]["tres"]["per"]["user"]) == {"mem": (2, 2048), "gres/gpu": (1001, 2)}

    account, member = show("associations", "assoc", "Account=physics", "Tree")
    assert at(account, "account user parent_account lineage shares_raw max.jobs.per.count is_default") == [
        "physics", "", "science", "/science/physics/", 3, number(6), False]
    assert at(member, "user lineage is_default qos default.qos max.jobs.active max.jobs.total max.jobs.per.count") == [
        "ada", "/science/physics/0-ada/", True, ["long", "normal"], "long", number(5), number(7), INFINITE]

    [ada] = show("users", "user", "ada")
    assert at(ada, "administrator_level default.account coordinators") == [
        ["Operator"], "physics", [{"name": "physics", "direct": False}, {"name": "science", "direct": True}]]
    assert sorted(link["account"] for link in ada["associations"]) == ["physics", "science"]
    accounts = show("accounts", "accounts")
    assert [each["name"] for each in accounts] == ["physics", "root", "science"]
    assert at(accounts[2], "description organization coordinators") == [
        "labs", "uni", [{"name": "ada", "direct": True}]]
    assert {"account": "physics", "cluster": "campus", "partition": "", "user": "ada", "id": member["id"]} \
        in accounts[0]["associations"]

    [cluster] = show("clusters", "clusters")
    assert at(cluster, "name nodes associations.root.account") == ["campus", "n[1-4]", "root"]
    assert counts(cluster["tres"]).items() >= {"cpu": (1, 11), "mem": (2, 11000), "gres/gpu": (1001, 2)}.items()
    assert counts(show("TRES", "tres", "Type=gres")) == {"gres/gpu": (1001, 0)}

    shares = {(each["parent"], each["name"]): each for each in listed(site, "shares", "sshare", "-a")["shares"]}
    assert at(shares["science", "physics"], "type shares shares_normalized") == [
        ["ASSOCIATION"], number(3), number(0.75)]
    assert at(shares["physics", "ada"], "type usage fairshare.level") == [["USER"], 0, INFINITE]
    assert {"name": "cpu", "value": number(600)} in shares["root", "science"]["tres"]["group_minutes"]


def test_what_is_not_there_is_an_error_in_the_document_too(site):
    for member, command, code in (("jobs", "squeue -j 9", 2017), ("jobs", "scontrol show job 8,9", 2017),
                                  ("nodes", "scontrol show node n1,n9", 2018),
                                  ("partitions", "scontrol show partition big", 2000),
                                  ("reservations", "scontrol show reservation exam", 2053)):
        done = site.attempt(*command.split(), "--json")
        read = document(done.stdout, member)
        assert (done.returncode, [error["error_number"] for error in read["errors"]]) == (1, [code])
        assert len(read[member]) == (member == "nodes") and re.search("Invalid job id|not found", done.stderr)

    assert at(listed(site, "pings", "scontrol", "ping")[0], "responding primary") == [True, True]
    kill(site.pid("ctld/pid"))
    done = site.attempt("scontrol", "--json", "ping")
    assert done.returncode == 1 and not document(done.stdout, "pings")["pings"][0]["responding"]


def test_the_option(site):
    meta = json.loads(site.run("sinfo", "--json=v0.0.45"))["meta"]
    assert at(meta, "command plugin.data_parser client.user slurm.version.major") == [
        ["sinfo", "--json=v0.0.45"], "data_parser/v0.0.45", USER, "26"]
    assert site.run("squeue", "--json=list") == "data_parser/v0.0.45\n"
    assert site.run("env", "SLURM_JSON=compact", "sacct", "--json").startswith('{"jobs":[],"meta":{')
    for command, refusal in (("squeue --json=v0.0.40", "the only version is v0.0.45"),
                             ("sacct --json=v0.0.45+complex", "without parameters"),
                             ("sinfo --yaml", "--yaml is not supported"),
                             ("scontrol --json show config", "--json is not supported"),
                             ("sacctmgr --json show transactions", "--json is not supported")):
        done = site.attempt(*command.split())
        assert (done.returncode, done.stdout) == (1, "") and refusal in done.stderr
