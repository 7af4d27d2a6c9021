"""Every setting (`schema`), and how presets, files and options combine (`resolve`)."""
