import { flag } from "../define";

export const accessKeys = {
  aclEnable: flag(false, { help: "Require signed requests, checked against plain_acl.yml." }),
};
