-- Orthanc sends each radiograph that it stores to the node.
function OnStoredInstance(instanceId, tags)
  if tags['Modality'] == 'CR' or tags['Modality'] == 'DX' then
    SendToModality(instanceId, 'lungseg')
  end
end
