import { createContext, useContext } from "react";
import type { Preferences } from "../preferences";

export interface PreferencesControl extends Preferences {
  choose: <Name extends keyof Preferences>(name: Name, value: Preferences[Name]) => void;
}

export const PreferencesContext = createContext<PreferencesControl | null>(null);

export function usePreferences(): PreferencesControl {
  const preferences = useContext(PreferencesContext);
  if (!preferences) throw new Error("usePreferences needs the root layout's providers");
  return preferences;
}
