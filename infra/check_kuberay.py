"""Usage: check_kuberay.py CRD_FILE <RENDERED_YAML

Holds the RayCronJob against KubeRay's schema, and prints its templates as Pods for Kubernetes' own, stricter one.
"""

import sys
from pathlib import Path
from typing import Any

import jsonschema
import yaml


def strict(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema, refusing the unknown fields that a cluster would refuse or silently drop."""
    schema = schema | {key: strict(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        schema["properties"] = {name: strict(each) for name, each in schema["properties"].items()}
        schema["additionalProperties"] = schema.get("x-kubernetes-preserve-unknown-fields", False)
    return schema


definition = yaml.load(Path(sys.argv[1]).read_bytes(), yaml.CSafeLoader)["spec"]
(job,) = (each for each in yaml.safe_load_all(sys.stdin) if each["kind"] == definition["names"]["kind"])
(version,) = (each for each in definition["versions"] if job["apiVersion"] == f"{definition['group']}/{each['name']}")
if errors := list(jsonschema.Draft4Validator(strict(version["schema"]["openAPIV3Schema"])).iter_errors(job)):
    sys.exit("\n".join(f"{error.json_path}: {error.message}" for error in errors))

cluster = job["spec"]["jobTemplate"]["rayClusterSpec"]
templates = {group["groupName"]: group["template"] for group in cluster["workerGroupSpecs"]}
templates |= {
    "head": cluster["headGroupSpec"]["template"],
    "submit": job["spec"]["jobTemplate"]["submitterPodTemplate"],
}
for name, template in templates.items():
    print(yaml.dump({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}} | template, explicit_start=True))
