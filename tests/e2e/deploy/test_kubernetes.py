"""The manifests: accepted by a real API server, and their containers run as a kubelet would run them."""

import json
import re
import secrets

import pytest
import yaml

from devtools import ROOT
from devtools.proxy import BROKER_PORTS, wait_until_ready
from tests.e2e.support.admin import Operator, unique
from tests.e2e.support.waiting import wait_for

from .api_server import api_server
from .application import MANUAL, make_limited_account, works_without_a_login
from .release import run
from .runtimes import Ports

GATEWAY, SIDECAR = ROOT / "deploy/kubernetes/gateway", ROOT / "deploy/kubernetes/sidecar"
COMMANDS = re.findall(r"^kubectl (?:-n \w+ )?(?:create|apply) .*", MANUAL, re.MULTILINE)


def objects_in(path):
    return list(yaml.safe_load_all(path.read_text()))


def operators_files(authority, **secrets_by_file):
    """The files from which the manual's commands make the Secrets."""
    gateway = authority.issue("gateway", "localhost")
    files = dict.fromkeys(["kafka.password", "ops.token", "billing.token", "billing.password"], secrets.token_hex(16))
    files |= dict.fromkeys(["kafka-ca.pem", "gateway-ca.pem"], authority.path.read_text())
    files |= {"gateway.pem": gateway.path.read_text(), "gateway.key": gateway.key.read_text()}
    return files | {name.replace("_", "."): secret for name, secret in secrets_by_file.items()}


def contents_of(volume, objects, files, ports):
    for entry in objects:
        if entry["kind"] == "ConfigMap" and entry["metadata"]["name"] == volume.get("configMap", {}).get("name"):
            return {name: ports.apply(text) for name, text in entry["data"].items()}
    if "configMap" in volume:
        maps = {entry["name"]: entry for entry in objects_in(GATEWAY / "kustomization.yaml")[0]["configMapGenerator"]}
        return {name: ports.apply((GATEWAY / name).read_text()) for name in maps[volume["configMap"]["name"]]["files"]}
    (command,) = (line for line in COMMANDS if f" {volume['secret']['secretName']} " in line)
    command = command.replace("--cert=", "--from-file=tls.crt=").replace("--key=", "--from-file=tls.key=")
    return {key: files[name] for key, name in re.findall(r"--from-file=(\S+)=(\S+)", command)}


def start_pod(runtime, manifest, files, elsewhere):
    """Starts the manifest's proxy, and waits for all its probes. `manifest` may also be a list of objects."""
    objects = manifest if isinstance(manifest, list) else objects_in(manifest)
    (deployment,) = (entry for entry in objects if entry["kind"] == "Deployment")
    pod, ports = deployment["spec"]["template"]["spec"], Ports(elsewhere)
    container = pod.get("initContainers", pod["containers"])[0]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounted = {
        f"{mount['mountPath']}/{name}": text
        for mount in container["volumeMounts"]
        for name, text in contents_of(volumes[mount["name"]], objects, files, ports).items()
    }
    env = {entry["name"]: ports.apply(entry["value"]) for entry in container.get("env", [])}
    if env:
        env["TENANTRY_BIND"] = ports.apply("127.0.0.1:9092")
    proxy = runtime.start(container.get("args"), env, mounted)
    wait_until_ready(proxy)
    numbers = {port["name"]: port["containerPort"] for port in container["ports"]}
    for probe in (value["httpGet"] for key, value in container.items() if key.endswith("Probe")):
        kubelet = Operator(ports.number(numbers[probe["port"]]), None)
        wait_for(lambda kubelet=kubelet, probe=probe: kubelet.fetch(probe["path"]).status, 200)
    assert json.loads(proxy.log().splitlines()[0])
    return proxy, ports


def test_the_service_and_the_network_policy_open_every_port_of_the_listener():
    service, _, network_policy = objects_in(GATEWAY / "service.yaml")
    policy = (GATEWAY / "policy.toml").read_text()
    first = int(re.search(r'\[\[listener]]\nbind = "0.0.0.0:(\d+)"', policy)[1])
    assert "broker_ports" not in policy
    assert [port["port"] for port in service["spec"]["ports"]] == list(range(first, first + BROKER_PORTS + 1))
    assert network_policy["spec"]["ingress"][0] == {"ports": [{"port": first, "endPort": first + BROKER_PORTS}]}


@pytest.mark.full
def test_a_token_from_one_replica_lets_a_sidecar_in_at_another(runtime, authority, broker, acme):
    files = operators_files(authority, kafka_password=broker.password)
    elsewhere = {"kafka.example.com:9093": broker.access()["bootstrap"], "tenantry.tenantry.svc": "localhost"}
    elsewhere |= {"acme": acme.name, "_tenantry": unique("_tenantry-")}
    (replica, first), (_, second) = (start_pod(runtime, GATEWAY / "deployment.yaml", files, elsewhere) for _ in "12")

    doctor = replica.execute(*re.search(r"exec deploy/tenantry -- (.*)", MANUAL)[1].split())
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    login = f"billing-prod-{acme.name}"
    files["billing.token"] = Operator(first.number(9644), files["ops.token"]).run("token", "issue", login).stdout
    wait_for(lambda: Operator(second.number(9644), files["ops.token"]).get(f"/clients/{login}")["tokens"], 1)

    elsewhere = {"tenantry.tenantry.svc:9092": f"localhost:{second.number(9092)}", "acme": acme.name}
    _, sidecar = start_pod(runtime, SIDECAR / "to-gateway.yaml", files, elsewhere)
    works_without_a_login(sidecar[9092], broker.plaintext, acme)


@pytest.mark.full
def test_the_sidecar_with_a_limited_account(runtime, authority, broker, acme):
    files = operators_files(authority, billing_password=make_limited_account(broker, acme))
    elsewhere = {"kafka.example.com:9093": broker.access()["bootstrap"], "acme": acme.name}
    _, sidecar = start_pod(runtime, SIDECAR / "to-kafka.yaml", files, elsewhere)
    works_without_a_login(sidecar[9092], broker.plaintext, acme)


@pytest.mark.release
def test_an_api_server_accepts_the_manuals_commands_with_no_warning(tmp_path, authority):
    for name, text in operators_files(authority).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    with api_server(tmp_path, authority) as env:
        for command in COMMANDS:
            if " apply " in command:
                strict = "kubectl label --overwrite namespace --all pod-security.kubernetes.io/warn=restricted"
                run(*strict.split(), env=env)
            run(*command.split(), "--warnings-as-errors", env=env, cwd=tmp_path)
        listing = run("kubectl", "-n", "tenantry", "get", "deploy,svc,pdb,netpol,cm", "-o", "json", env=env)
    stored = {(item["kind"], item["metadata"]["name"]): item for item in json.loads(listing)["items"]}
    pod = stored["Deployment", "tenantry"]["spec"]["template"]
    assert pod["spec"]["containers"][0]["image"].startswith("registry.example.com/tenantry:")
    assert stored["ConfigMap", "tenantry-policy"]["data"] == {"policy.toml": (GATEWAY / "policy.toml").read_text()}
    selectors = [stored["Service", name]["spec"]["selector"] for name in ("tenantry", "tenantry-admin")]
    selectors += [stored["PodDisruptionBudget", "tenantry"]["spec"]["selector"]["matchLabels"]]
    selectors += [stored["NetworkPolicy", "tenantry"]["spec"]["podSelector"]["matchLabels"]]
    assert selectors == [pod["metadata"]["labels"]] * 4


@pytest.mark.parametrize(
    "manifest", [GATEWAY / "deployment.yaml", *sorted(SIDECAR.glob("*.yaml"))], ids=lambda p: p.stem
)
def test_the_memory_limit_is_above_what_clients_can_make_the_proxy_hold(manifest):
    """The default budgets for frames, decoded requests and backlogs, in MiB. A sidecar has one namespace's share."""
    budgets = (512, 512, 256) if manifest.parent == GATEWAY else (256, 160, 64)
    pod = objects_in(manifest)[0]["spec"]["template"]["spec"]
    limit = pod.get("initContainers", pod["containers"])[0]["resources"]["limits"]["memory"]
    assert int(limit.removesuffix("Mi")) >= sum(budgets) + 128
