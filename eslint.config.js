import js from '@eslint/js';
import stylistic from '@stylistic/eslint-plugin';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';

export default defineConfig(globalIgnores(['build']), js.configs.recommended, {
  languageOptions: { globals: globals.browser },
  plugins: { stylistic },
  rules: { 'stylistic/max-len': ['error', 115] },
});
